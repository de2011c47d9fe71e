package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
)

const (
	maxImage  = 5 << 20 // bytes of base64, which is the least that a provider takes
	maxImages = 20      // of one result
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// output is what the model is told of a call.
type output struct {
	text   string
	images []image
	note   string
	failed Layer // empty if it succeeded
	// decision holds all of text, and the model is shown the part from offset.
	decision string
	offset   int
}

type image struct{ media, data string }

func failure(layer Layer, text string) *output { return &output{text: text, failed: layer} }

// outputOf tells what came of a decision that has ended.
func outputOf(d client.Decision) *output {
	if d.Status != client.Used {
		return failure(layerOf(d), (&client.NotRunError{Decision: d}).Error())
	}
	e := lastExecution(d)
	out := &output{decision: d.ID}
	switch {
	case d.Erased:
		out.text = "Its result has been erased."
	case len(e.Result) == 0 && e.SettledBy != "":
		out.text = fmt.Sprintf("The answer was lost. A person has checked, and says that the call %s.", e.Outcome)
	case len(e.Result) == 0:
		out.text = cmp.Or(e.Error, fmt.Sprintf("The call %s, with no result.", e.Outcome))
	case call.Format(e.Format) == call.FormatMCP:
		out.readMCP(e.Result)
	case call.Format(e.Format) == call.FormatHTTP:
		out.readHTTP(e.Result)
	default:
		out.text = plain(e.Result)
	}
	if e.Outcome != client.Succeeded {
		out.text, out.failed = "Failed: "+out.text, LayerTool
	}
	return out
}

// plain returns the text of a JSON string, and any other JSON as it is.
func plain(raw json.RawMessage) (text string) {
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}

func (o *output) readMCP(raw json.RawMessage) {
	type block struct {
		Type, Text, Data, Blob, MimeType, URI, Name string
		Resource                                    *block
	}
	var result struct {
		Content           []block
		StructuredContent json.RawMessage
	}
	if json.Unmarshal(raw, &result) != nil {
		o.text = string(raw)
		return
	}
	var texts []string
	told := false
	for _, b := range result.Content {
		switch b = *cmp.Or(b.Resource, &b); {
		case b.Data+b.Blob != "":
			texts = append(texts, o.attach(b.MimeType, b.Data+b.Blob))
		case b.Type == "resource_link":
			texts = append(texts, fmt.Sprintf("The resource %q is at %s", b.Name, b.URI))
		default:
			texts, told = append(texts, b.Text), true
		}
	}
	if !told && len(result.StructuredContent) > 0 {
		texts = append(texts, string(result.StructuredContent))
	}
	o.text = strings.Join(texts, "\n")
}

func (o *output) readHTTP(raw json.RawMessage) {
	var response call.HTTPResponse
	_ = json.Unmarshal(raw, &response) // The Runtime wrote it.
	var texts []string
	if response.Status != http.StatusOK || len(response.Body) == 0 {
		texts = append(texts, fmt.Sprintf("HTTP %d %s", response.Status, http.StatusText(response.Status)))
	}
	for _, name := range []string{"location", "retry-after", "link"} {
		if value := response.Headers[name]; value != "" {
			texts = append(texts, name+": "+value)
		}
	}
	if response.Encoding == "base64" {
		texts = append(texts, o.attach(response.Headers["content-type"], plain(response.Body)))
	} else if len(response.Body) > 0 {
		texts = append(texts, plain(response.Body))
	}
	o.text = strings.Join(texts, "\n")
}

// attach keeps an image for the model, and returns the words that stand in its place.
func (o *output) attach(media, data string) string {
	media, _, _ = strings.Cut(strings.ToLower(media), ";")
	if !slices.Contains(imageTypes, media) || len(data) > maxImage || len(o.images) == maxImages {
		return fmt.Sprintf("[%d bytes of %s, which cannot be shown]", len(data)/4*3, cmp.Or(media, "data"))
	}
	o.images = append(o.images, image{media, data})
	return fmt.Sprintf("[image %d]", len(o.images))
}

// shown returns at most cut bytes of the text, and how to read on.
func (o *output) shown(cut int) string {
	from, to := runeStart(o.text, o.offset), runeStart(o.text, o.offset+cut)
	text := cmp.Or(o.text[from:to], "[nothing]")
	switch {
	case to < len(o.text) && o.decision != "":
		text += fmt.Sprintf("\n[Cut at byte %d of %d. For the rest, call %s with {\"call\": %q, \"offset\": %d}.]", to, len(o.text), readMore, o.decision, to)
	case to < len(o.text):
		text += "\n[Cut.]"
	}
	if o.note != "" {
		text += "\n[" + o.note + "]"
	}
	return text
}

func runeStart(text string, at int) int {
	at = min(at, len(text))
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// gist says how a call ended. It quotes no result, since the state keeps it.
func (o *output) gist() string {
	switch o.failed {
	case "":
		return "succeeded"
	case LayerTool:
		return "failed"
	default:
		return call.Shorten(o.text, 240)
	}
}
