package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image/png"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// turn is a tool call, or else the answer.
type turn struct {
	call   function
	answer string
}

// review is the script. It knows no span: every figure comes from a tool, a document or
// the photo. Of its instructions it understands "measure ... photo" and "N months of growth".
func (c *chat) review() turn {
	id := find(`(SP-\d+)`, c.goal)
	span, next := c.call("get_span", map[string]any{"span_id": id}, `"asset_id":\s*"([^"]+)"`)
	if next != nil {
		return *next
	}
	asset, next := c.call("get_asset", map[string]any{"asset_id": span.value}, `"voltage_kv":\s*(\d+)`)
	if next != nil {
		return *next
	}
	least, next := c.call("search_documents", map[string]any{"query": "minimum clearance " + asset.value + " kV"}, `\| `+asset.value+` kV \| ([\d.]+) m`)
	if next != nil {
		return *next
	}
	clearance, source := number(find(`"patrol_clearance_m":\s*([\d.]+)`, span.text)), "patrol's record"
	if find(`(?i)(measure[^.]*photo)`, c.instructions) != "" {
		scale, next := c.call("get_photo", map[string]any{"span_id": id}, `(\d+) pixels to the metre`)
		if next != nil {
			return *next
		}
		pixels, seen := c.narrowestGap()
		if !seen {
			return turn{answer: "I could not read the photo of " + id + "."}
		}
		clearance, source = float64(pixels)/number(scale.value), "photo"
	}
	growth := 0.0
	if months := find(`(\d+)\s+months\s+of\s+growth`, c.instructions); months != "" {
		species := find(`"species":\s*"([^"]+)"`, span.text)
		yearly, next := c.call("search_documents", map[string]any{"query": species + " growth in a year"}, `(?i)\| `+regexp.QuoteMeta(species)+` \| ([\d.]+) m`)
		if next != nil {
			return *next
		}
		growth = number(yearly.value) * number(months) / 12
	}

	facts := fmt.Sprintf("%s has %.1f m by the %s, and needs %s m; I allowed for %.1f m of growth.", id, clearance, source, least.value, growth)
	priority := "routine"
	switch {
	case clearance-growth >= number(least.value):
		return turn{answer: facts + " No work is needed."}
	case clearance < number(least.value):
		priority = "urgent"
	}
	order, next := c.call("create_work_order", map[string]any{"span_id": id, "priority": priority, "clearance_m": clearance}, `"id":\s*"(WO-\d+)"`)
	switch {
	case next == nil:
		return turn{answer: fmt.Sprintf("%s I raised %s as %s.", facts, order.value, priority)}
	case next.call.Name == "":
		return turn{answer: facts + " No work order was raised. " + order.text}
	}
	return *next
}

// result is a tool's reply, and the value that was sought in it.
type result struct{ text, value string }

// call returns the result of a call that has been made. Otherwise next makes the
// call, or gives up on a reply that lacks the value.
func (c *chat) call(name string, args map[string]any, pattern string) (r result, next *turn) {
	encoded, _ := json.Marshal(args) // Text and finite numbers always encode.
	f := function{name, string(encoded)}
	text, made := c.results[f]
	if !made {
		return r, &turn{call: f}
	}
	if r = (result{text, find(pattern, text)}); r.value == "" {
		return r, &turn{answer: "I could not finish, because " + name + " answered: " + text}
	}
	return r, nil
}

// narrowestGap counts the fewest pixels between the black wire and green leaves below it.
func (c *chat) narrowestGap() (pixels int, seen bool) {
	if len(c.images) == 0 {
		return 0, false
	}
	_, encoded, _ := strings.Cut(c.images[len(c.images)-1], ";base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return 0, false
	}
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		return 0, false
	}
	pixels = math.MaxInt
	for x := range picture.Bounds().Dx() {
		wire := -1
		for y := range picture.Bounds().Dy() {
			switch r, g, b, _ := picture.At(x, y).RGBA(); {
			case max(r, g, b) < 0x2000:
				wire = y
			case wire >= 0 && g > r*3/2 && g > b*3/2:
				pixels = min(pixels, y-wire-1)
			}
		}
	}
	return pixels, pixels < math.MaxInt
}

// find returns the first group of the first match, or "".
func find(pattern, text string) string {
	if m := regexp.MustCompile(pattern).FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

func number(text string) float64 {
	value, _ := strconv.ParseFloat(text, 64) // What is not a number counts as 0.
	return value
}
