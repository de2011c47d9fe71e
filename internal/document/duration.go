package document

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

const (
	day         = 24 * time.Hour
	maxDuration = 100 * 366 * day
)

var (
	durationPart  = lazy.Regexp(`^(\d{1,20}(?:\.\d{1,20})?)\s*([A-Za-z]+)\s*`)
	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond, "millisecond": time.Millisecond,
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": day, "day": day,
		"w": 7 * day, "week": 7 * day,
	}
)

// ParseDuration reads a length of time such as 90s, 5m, 1h30m, 30d or "1 day".
// A day is 24 hours. Only 0 may go without a unit.
func ParseDuration(text string) (time.Duration, error) {
	rest, shown := strings.TrimSpace(text), call.Shorten(text, 40)
	if rest == "0" {
		return 0, nil
	}
	if rest != "" && strings.Trim(rest, "0123456789") == "" {
		return 0, fmt.Errorf("%s has no unit; write %[1]ss, %[1]sm, %[1]sh or %[1]sd", shown)
	}
	total := new(big.Rat)
	for {
		part := durationPart().FindStringSubmatch(rest)
		if part == nil {
			return 0, fmt.Errorf("%q is not a duration; write one such as 90s, 5m, 24h or 30d", shown)
		}
		name := strings.ToLower(part[2])
		if len(name) > 2 {
			name = strings.TrimSuffix(name, "s")
		}
		unit, ok := durationUnits[name]
		switch {
		case part[2] == "M":
			return 0, fmt.Errorf("%q could be minutes or months; write minutes as 5m, and months in days, as 30d", shown)
		case name == "mo", name == "month", name == "y", name == "year":
			return 0, fmt.Errorf("%q has no fixed length; write it in days, such as 30d or 365d", shown)
		case !ok:
			return 0, fmt.Errorf("%q has an unknown unit; use s, m, h, d or w", shown)
		}
		count, _ := new(big.Rat).SetString(part[1]) // The pattern admits only decimals.
		total.Add(total, count.Mul(count, big.NewRat(int64(unit), 1)))
		if total.Cmp(big.NewRat(int64(maxDuration), 1)) > 0 {
			return 0, fmt.Errorf("%q is more than 100 years; write a shorter duration", shown)
		}
		if rest = rest[len(part[0]):]; rest == "" {
			return time.Duration(new(big.Int).Quo(total.Num(), total.Denom()).Int64()), nil
		}
	}
}

// FormatDuration writes d in the largest unit that measures it exactly, in a
// form that ParseDuration reads. One day is "24h".
func FormatDuration(d time.Duration) string {
	switch {
	case d > day && d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	case d != 0 && d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d != 0 && d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	default:
		return strings.TrimSuffix(strings.TrimRight(big.NewRat(int64(d), int64(time.Second)).FloatString(9), "0"), ".") + "s"
	}
}
