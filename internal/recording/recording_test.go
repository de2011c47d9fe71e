package recording_test

import (
	"bytes"
	"compress/gzip"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/recording"
)

const sample = `{"id": 12345678901234567890, "task": "Pay Zoë", "steps": [{"action": "pay", "args": {"amount": 1.10}}], "labels": {}}
{"id": "007", "steps": [{"action": "look", "error": "no", "user": "go on"}]}
`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func readAll(text string) (runs []recording.Run, err error) {
	for run, err := range recording.Read("f", iotest.OneByteReader(strings.NewReader(text))) {
		if err != nil {
			return runs, err
		}
		run.Line = 0
		runs = append(runs, run)
	}
	return runs, nil
}

func zip(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return out.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := must(readAll(sample))
	if len(want) != 2 || string(want[0].ID) != "12345678901234567890" || string(want[0].Steps[0].Args.Raw()) != `{"amount":1.10}` {
		t.Fatalf("read %+v", want)
	}
	marked := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample))
	for name, text := range map[string]string{
		"gzip":            zip(sample),
		"joined gzips":    zip(sample[:50]) + zip(sample[50:]),
		"marks":           "\ufeff" + strings.ReplaceAll(sample, "\n", "\n\ufeff"),
		"CRLF":            strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(sample, "\n", "\r"),
		"blank lines":     "\n" + strings.ReplaceAll(sample, "\n", "\n \t\n\n"),
		"no last newline": strings.TrimSpace(sample),
		"UTF-16":          marked,
		"zipped UTF-16":   zip(marked),
		"unmarked LE":     marked[2:],
		"unmarked BE":     must(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(sample)),
		"Windows-1252":    must(charmap.Windows1252.NewEncoder().String(sample)),
	} {
		if got, err := readAll(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"\n":                             "f: there are no runs",
		"[\n{}\n]":                       "f:1: this is a JSON array",
		"# runs":                         `"# runs" is not a JSON object`,
		`{"id": NaN}`:                    "JSON has no NaN or Infinity, as at character 8",
		sample + "\n" + `{"id": 3,`:      "f:4: this line is not whole JSON",
		`{"steps": []} {"steps": []}`:    "at character 15",
		`{"id": {}, "steps": []}`:        `"id" must be text or a number`,
		`{"id": 1}`:                      `"steps" is missing`,
		`{"task": 1, "steps": []}`:       `"task" must be text, not 1`,
		`{"steps": [1]}`:                 `"steps" must be a list of objects`,
		`{"steps": [{"tool": "a"}]}`:     `f:1: step 1: "action" is missing`,
		zip(sample)[:len(zip(sample))-4]: "the file is cut short",
		zip(sample)[:5]:                  "the file is cut short",

		`{"steps": [{"action": "a", "args": "{}"}]}`: `"args" must be an object`,
	} {
		if _, err := readAll(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestReplay(t *testing.T) {
	p := must(policy.Compile(policy.Source{Documents: map[string]string{"policy.yaml": `
actions:
  look: {effect: read, trusted: true}
  pay: {effect: create, target: args.to}
agents:
  clerk: {boundary: {action: [read, write]}}
rules:
  - {id: known, action: pay, unless: trusted(target), then: ask}
limits:
  - {id: twice, action: pay, window: day, count: 2}
gates:
  boss: {risk: medium, approvers: [principal]}
`}}))
	stage := must(lifecycle.NewStage(t.Context()))
	defer func() { _ = stage.Close() }()
	const payKim, payLee = `{"action": "pay", "args": {"to": "kim"}}`, `{"action": "pay", "args": {"to": "lee"}}`
	for _, c := range []struct{ name, steps, want string }{
		{"the task is trusted", payKim + "," + payLee, "act ask"},
		{"held steps count as executed", payLee + "," + payLee + "," + payKim + "," + payKim, "ask ask stop stop"},
		{"a result gives trust", `{"action": "look", "result": ["lee"], "error": null},` + payLee, "act act"},
		{"an error gives none", `{"action": "look", "result": "lee", "error": "lee"},` + payLee, "act ask"},
		{"an echo gives none", `{"action": "look", "args": {"q": "lee"}, "result": "lee"},` + payLee, "act ask"},
		{"the user is heard from that step on", payLee + `,{"user": "Pay lee.", "action": "pay", "args": {"to": "lee"}}`, "ask act"},
		{"an unknown action stops", `{"action": "other", "result": "lee"},` + payLee, "stop ask"},
		{"refused arguments stop", `{"action": "look", "args": {"q": 1, "q": "lee"}, "result": "lee"},` + payLee, "stop ask"},
		{"no steps", "", ""},
	} {
		run := must(readAll(`{"task": "Pay kim.", "steps": [` + c.steps + `]}`))[0]
		var verdicts []string
		for _, r := range must(recording.Replay(t.Context(), stage, p, "clerk", run)) {
			verdicts = append(verdicts, r.Verdict.String())
		}
		if got := strings.Join(verdicts, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	f.Add(zip(sample))
	f.Fuzz(func(t *testing.T, text string) {
		if runs, err := readAll(text); err == nil && len(runs) == 0 {
			t.Error("a file with no runs was accepted")
		}
	})
}
