package wire

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/runtime-os/runtimeos/internal/call"
)

func TestObjectKeepsOrderAndBytes(t *testing.T) {
	const text = `{"z":9007199254740993,"a":{"b": [19.990, 1E3]},"<":"\u00e9 \ud83d","n":null}`
	o, err := ParseObject([]byte(text))
	if err != nil || string(o.JSON()) != text {
		t.Fatalf("got %s, %v", o.JSON(), err)
	}
	edited := o.With("z", Quote("x")).Without("a", "<").With("Z", Quote("y"))
	if got := string(edited.JSON()); got != `{"z":"x","n":null,"Z":"y"}` || string(o.JSON()) != text {
		t.Errorf("the copy is %s, and the original %s", got, o.JSON())
	}
}

func TestDecodeRefuses(t *testing.T) {
	for _, text := range []string{
		``, `[]`, `{"id":1,"result":{}}`, `{"jsonrpc":"2.0","id":1}`,
		`{"jsonrpc":"2.0","id":{},"result":{}}`,
		`{"jsonrpc":"2.0","id":1,"result":{},"error":{}}`,
		`{"jsonrpc":"2.0","id":1,"result":{"isError":true,"isError":false}}`,
		`{"jsonrpc":"2.0","id":1,"result":{}} {}`,
		"{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"a\":\"\xff\"}}",
	} {
		if m, err := Decode([]byte(text)); err == nil {
			t.Errorf("%q was read as %s", text, m.Encode())
		}
	}
}

func TestFindID(t *testing.T) {
	long := strings.Repeat("x", 4*edge)
	for text, want := range map[string]string{
		`{"jsonrpc":"2.0","id":7,"result":{"a":"` + long:                      `7`,
		`{"method":"tools/call","id":"a\"b","params":`:                        `"a\"b"`,
		`{"result":{"a":"` + long + `","id":3},"jsonrpc":"2.0","id":12}`:      `12`,
		`{"params":{},"id":9007199254740993,"jsonrpc":"2.0","method":"ping"}`: `9007199254740993`,
		`{"result":{"a":1,"id":3}}`:                                           ``,
		`Listening on stdio`:                                                  ``,
	} {
		if got := string(FindID([]byte(text))); got != want {
			t.Errorf("%.60s: got %q, want %q", text, got, want)
		}
	}
}

func TestLinesGoOnAfterALongOne(t *testing.T) {
	exact := strings.Repeat("x", 5000)
	lines := NewLines(strings.NewReader("a\r\n"+exact+"\r\n"+`{"a":"`+strings.Repeat(exact, 9)+`","id":4}`+"\nlast"), len(exact))
	for _, want := range []string{"a", exact, "", "last"} {
		line, err := lines.Next()
		if want == "" {
			if !errors.Is(err, ErrTooLarge) || string(FindID(line)) != "4" || len(line) > 2*edge {
				t.Fatalf("the long line gave %d bytes and %v", len(line), err)
			}
		} else if string(line) != want || err != nil {
			t.Fatalf("got %.20q, %v; want %.20q", line, err, want)
		}
	}
	if _, err := lines.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("got %v at the end", err)
	}
}

func TestEvents(t *testing.T) {
	events := NewEvents(strings.NewReader(": hello\r\n\r\nid: 1\nretry: 250\ndata:\n\nevent: other\ndata: skipped\n\n" +
		"event: message\nid: 2\ndata: {\ndata:}\n\nid: 3\ndata: cut short\n"))
	var got []string
	for data, err := events.Next(); err == nil; data, err = events.Next() {
		got = append(got, string(data))
	}
	if !slices.Equal(got, []string{"{\n}"}) || events.LastID != "2" || events.Retry != 250*time.Millisecond {
		t.Errorf("got %q, last id %q, retry %s", got, events.LastID, events.Retry)
	}
}

func TestAStreamMayStartWithAByteOrderMark(t *testing.T) {
	if data, err := NewEvents(strings.NewReader("\ufeffdata: {}\n\n")).Next(); string(data) != "{}" {
		t.Errorf("got %q, %v", data, err)
	}
}

func TestParamHeaders(t *testing.T) {
	schema := json.RawMessage(`{"properties":{"a":{"x-mcp-header":"A"},"n":{"x-mcp-header":"N"},"absent":{"x-mcp-header":"B"},
		"bad":{"x-mcp-header":"X: y"},"o":{"properties":{"yes":{"x-mcp-header":"Yes"}}}}}`)
	args, err := call.ParseArgs([]byte(`{"a":"x\r\nCookie: y","n":42.0,"bad":"z","o":{"yes":true}}`))
	if err != nil {
		t.Fatal(err)
	}
	got := ParamHeaders(schema, args)
	want := http.Header{"Mcp-Param-A": {"=?base64?eA0KQ29va2llOiB5?="}, "Mcp-Param-N": {"42"}, "Mcp-Param-Yes": {"true"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if text, ok := HeaderText(got, "Mcp-Param-A"); !ok || text != "x\r\nCookie: y" {
		t.Errorf("it reads back as %q", text)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("{\"jsonrpc\":\"2.0\",\"id\":\"a\",\"result\":{\"n\":\r\n1.50}}"))
	f.Add([]byte(`{"method":"tools/call","params":{"name":"x"},"jsonrpc":"2.0","id":1}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if id := FindID(data); id != nil && !json.Valid(id) {
			t.Fatalf("found the id %q", id)
		}
		m, err := Decode(data)
		if err != nil {
			return
		}
		line := m.Encode()
		again, err := Decode(line)
		if err != nil || !json.Valid(line) || strings.ContainsAny(string(line), "\r\n") || string(again.Encode()) != string(line) {
			t.Fatalf("%q became %q: %v", data, line, err)
		}
	})
}
