package document

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
)

func TestGetters(t *testing.T) {
	getters := map[string]func(*Node) any{
		"text":     func(n *Node) any { return n.Text() },
		"texts":    func(n *Node) any { return n.Texts() },
		"choice":   func(n *Node) any { return n.Choice("ask", "stop") },
		"bool":     func(n *Node) any { return n.Bool() },
		"decimal":  func(n *Node) any { return n.Decimal() },
		"int":      func(n *Node) any { return n.Int() },
		"duration": func(n *Node) any { return FormatDuration(n.Duration()) },
		"time":     func(n *Node) any { return n.Time(time.FixedZone("", 3600)).UTC().Format(time.RFC3339) },
		"keys":     func(n *Node) any { return n.Keys("effect", "risk").Require("effect").Text() },
	}
	for _, tt := range []struct{ getter, yaml, want, problem string }{
		{"text", "1.10", "1.10", ""},
		{"text", "NO", "NO", ""},
		{"text", "", "", "has no value"},
		{"text", "[a]", "", "not a list"},
		{"texts", "007", "[007]", ""},
		{"texts", "", "", "write [] for none"},
		{"choice", "Ask", "ask", ""},
		{"choice", "aks", "", `did you mean "ask"`},
		{"choice", "deny", "", "use ask or stop"},
		{"bool", "Yes", "true", ""},
		{"bool", "maybe", "", "true or false"},
		{"decimal", "9007199254740993.10", "9007199254740993.1", ""},
		{"decimal", "010", "10", ""},
		{"decimal", "1,000", "", "write 1000"},
		{"decimal", "1.000,50", "", "no thousands separator"},
		{"decimal", "1 000", "", "no thousands separator"},
		{"decimal", "$5", "", "a plain number"},
		{"decimal", ".inf", "", "a plain number"},
		{"decimal", "1e400", "", "at most 100 digits"},
		{"int", "3", "3", ""},
		{"int", "2.5", "", "whole number"},
		{"int", "1.000", "", "no separators"},
		{"duration", "1 day", "24h", ""},
		{"duration", "1h 30 mins", "90m", ""},
		{"duration", "2 Weeks", "14d", ""},
		{"duration", "1500ms", "1.5s", ""},
		{"duration", "0.5m", "30s", ""},
		{"duration", "30", "", "has no unit"},
		{"duration", "1M", "", "minutes or months"},
		{"duration", "1 month", "", "no fixed length"},
		{"duration", "-5m", "", "not a duration"},
		{"duration", "99999999999d", "", "100 years"},
		{"time", "2027-01-31", "2027-01-30T23:00:00Z", ""},
		{"time", "2027-01-31 09:00:00+09:00", "2027-01-31T00:00:00Z", ""},
		{"time", "01/02/2027", "", "such as 2027-01-31"},
		{"keys", "{efect: read}", "", `did you mean "effect"`},
		{"keys", "{risk: low}", "", `"effect" is missing`},
		{"keys", "{effect: read, create}", "", "a comma ends a value"},
		{"keys", "{effect: read, risk:low}", "", "a space after the colon"},
	} {
		t.Run(tt.getter+" "+tt.yaml, func(t *testing.T) {
			root := mustParse(t, "k: "+tt.yaml)
			got, problems := fmt.Sprint(getters[tt.getter](root.Get("k"))), root.Problems()
			if tt.problem == "" && (got != tt.want || len(problems) > 0) {
				t.Errorf("got %s and %v, want %s", got, problems, tt.want)
			}
			if tt.problem != "" && (len(problems) != 1 || !strings.Contains(problems[0].Message, tt.problem)) {
				t.Errorf("got %v, want one problem with %q", problems, tt.problem)
			}
		})
	}
	root := mustParse(t, "k: 1")
	for name, get := range getters {
		if get(root.Get("omitted")); root.Err() != nil {
			t.Errorf("%s of an omitted key: %v", name, root.Err())
		}
	}
}

func TestText(t *testing.T) {
	const want = "name: Müller’s Café €5\nnext: 1\n"
	for name, enc := range map[string]encoding.Encoding{
		"UTF-8":                 unicode.UTF8,
		"UTF-8 with a mark":     unicode.UTF8BOM,
		"UTF-16 LE":             unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16 BE":             unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-16 LE with a mark": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 BE with a mark": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		"Windows-1252":          charmap.Windows1252,
	} {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			data, _ := enc.NewEncoder().String(strings.ReplaceAll(want, "\n", end))
			if got, err := Text([]byte(data)); got != want || err != nil {
				t.Errorf("%s with %q: got %q, %v", name, end, got, err)
			}
		}
	}
	shiftJIS, _ := japanese.ShiftJIS.NewEncoder().String("name: 山田たろう\n")
	for _, data := range []string{shiftJIS, "é é \xe9", "PK\x03\x04", "\xff\xfea\x00b", "a: 1\n\x00\x00\x00\x00\x00"} {
		if got, err := Text([]byte(data)); err == nil {
			t.Errorf("%q was read as %q", data, got)
		}
	}
}

func TestSuggest(t *testing.T) {
	known := []string{"amount", "amount_limit", "id", "when", "then"}
	for word, want := range map[string]string{
		"ammount": "amount", "AmountLimit": "amount_limit", "wehn": "when", "ID": "id", "x": "", "colour": "", "": "", "hen": "then",
	} {
		if got := Suggest(word, known); got != want {
			t.Errorf("Suggest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestProblemAlignsAndCleansItsLine(t *testing.T) {
	got := Problem{Pos: Position{"p.yaml", 31, 6}, Message: "bad\x1b[2J", Source: "日本:\t\u202ex"}.String()
	if want := "p.yaml:31:6: bad\ufffd[2J\n   31 | 日本: \ufffdx\n      |        ^"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
