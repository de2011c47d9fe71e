package expr

import (
	"strings"
	"sync"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/cockroachdb/apd/v3"

	"github.com/runtime-os/runtimeos/internal/lazy"
)

// timeLayouts also read fractions of a second.
var timeLayouts = []string{
	time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
}

// The first and the last second of the years 1 to 9999.
const minUnix, maxUnix = -62135596800, 253402300799

func toTimestamp(e *evaluation, s *site, a operands) ref.Val {
	e.charge(8)
	switch v := a[0].(type) {
	case types.Timestamp:
		return v
	case types.Int:
		if v >= minUnix && v <= maxUnix {
			return types.Timestamp{Time: time.Unix(int64(v), 0).UTC()}
		}
	case types.String:
		text := strings.ToUpper(strings.Replace(string(v), " ", "T", 1))
		for _, layout := range timeLayouts {
			if t, err := time.ParseInLocation(layout, text, e.loc); err == nil && t.Unix() >= minUnix && t.Unix() <= maxUnix {
				return types.Timestamp{Time: t.UTC()}
			}
		}
	}
	return s.fail("%s is not a time such as 2026-05-15, 2026-05-15 09:30 or 2026-05-15T09:30:00Z, nor whole seconds since 1970", s.operands[0])
}

var (
	durationPart = lazy.Regexp(`^(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h|d|w) ?`)
	units        = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond,
		"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour,
	}
)

func toDuration(e *evaluation, s *site, a operands) ref.Val {
	if kindOf(a[0]) == kindDuration {
		return a[0]
	}
	text, negative := strings.CutPrefix(str(a[0]), "-")
	if text == "0" {
		return types.Duration{}
	}
	var total ref.Val = types.IntZero
	for part := durationPart().FindStringSubmatch(text); part != nil; part = durationPart().FindStringSubmatch(text) {
		e.charge(16)
		count, ok := parseNumber(part[1])
		if !ok {
			break
		}
		total = addNumbers(s, total, multiplyNumbers(s, count, types.Int(units[part[2]])))
		if text = text[len(part[0]):]; text == "" {
			if negative {
				total = subtractNumbers(s, types.IntZero, total)
			}
			return durationOf(s, total)
		}
	}
	return s.fail("%s is not a duration such as 90s, 1h30m, 30d or 2w", s.operands[0])
}

func seconds(d time.Duration) *apd.Decimal { return apd.New(int64(d), -9) }

// getter reads a part of a timestamp, in the policy's zone unless it is given
// another. With a unit it also counts the whole units in a duration.
func getter(part func(time.Time) int, unit time.Duration) *function {
	receiver := kindTime
	if unit != 0 {
		receiver |= kindDuration
	}
	return method(kindNumber, func(e *evaluation, s *site, a operands) ref.Val {
		if d, ok := a[0].(types.Duration); ok {
			return types.Int(d.Duration / unit)
		}
		loc := e.loc
		if a[1] != nil {
			e.charge(100)
			if loc = zone(str(a[1])); loc == nil {
				return s.fail(notAZone, s.operands[1])
			}
		}
		return types.Int(part(a[0].(types.Timestamp).In(loc)))
	}, receiver, kindText).optional(1)
}

const notAZone = "%s is not a time zone such as Europe/Paris or +09:00"

// zones holds the zones that have loaded, as loading one reads a file.
var zones sync.Map

var zoneName = lazy.Regexp(`^[A-Z][\w+-]*(/[A-Z][\w+-]*)*$`)

func zone(name string) *time.Location {
	if loc, ok := zones.Load(name); ok {
		return loc.(*time.Location)
	}
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(name, offset)
	}
	if name == "Local" || !zoneName().MatchString(name) { // The machine's own zone would not replay.
		return nil
	}
	loc, err := time.LoadLocation(name)
	if err != nil {
		return nil
	}
	zones.Store(name, loc)
	return loc
}
