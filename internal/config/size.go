package config

import (
	"math"
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
)

var units = map[string]float64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40}

// ParseSize reads a number of bytes above zero, such as 512MiB or 1.5 GB.
func ParseSize(text string) (int64, bool) {
	unit := strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	bytes := number * units[strings.ToLower(strings.TrimSpace(unit))]
	if err != nil || bytes < 1 || bytes > math.MaxInt64/2 {
		return 0, false
	}
	return int64(bytes), true
}

// size reads a number of bytes, such as 512MiB or 1.5 GB.
func size(n *document.Node) int64 {
	text, ok := filled(n, nil)
	if !ok {
		return 0
	}
	bytes, ok := ParseSize(text)
	if !ok {
		n.Errorf("%q must be a size above 0, such as 512MiB or 1GiB", n.Key().Text())
	}
	return bytes
}
