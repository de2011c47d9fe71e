package guides_test

import (
	"regexp"
	"strings"
	"testing"
)

// varying is what may differ between a page and a run, besides white space. "…"
// stands for any text. What a name matched replaces it in later commands and files,
// and must match again in later output.
var varying = []struct {
	pattern string
	name    bool
}{
	{`\b[a-z]+_[0-9A-Z]{26}\b`, true},
	{`runtimeos/[a-z2-7]{26}(?:\+[0-9a-f]{8}\+[\w+/]{44})?`, true}, // a ledger's origin or key
	{`[\w+/]{43}=`, true},
	{`\b[0-9a-f]{8,}\b`, true},
	{`(?:[A-Z][a-z]+day )?\b\d\d? (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*(?: \d{4})?`, false},
	{`\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z| UTC)?)?`, false},
	{`\b\d\d:\d\d(?::\d\d(?:\.\d+)?)?`, false},
	{`\b(?:\d+(?:\.\d+)?(?:ms|s|m|h))+\b`, false},
	{`…`, false},
}

var anyVarying = func() *regexp.Regexp {
	var patterns []string
	for _, v := range varying {
		patterns = append(patterns, "("+v.pattern+")")
	}
	return regexp.MustCompile(strings.Join(patterns, "|"))
}()

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

// match reports whether got is the output that a page shows, and adds to names.
func match(shown, got string, names map[string]string) bool {
	shown = strings.NewReplacer(" … ", "…", " …", "…", "… ", "…").Replace(squeeze(shown))
	var pattern strings.Builder
	var fresh []string
	done := 0
	for _, at := range anyVarying.FindAllStringSubmatchIndex(shown, -1) {
		word, kind := shown[at[0]:at[1]], 0
		for at[2+2*kind] < 0 {
			kind++
		}
		pattern.WriteString(regexp.QuoteMeta(shown[done:at[0]]))
		done = at[1]
		switch v := varying[kind]; {
		case word == "…":
			pattern.WriteString(".*?")
		case names[word] != "":
			pattern.WriteString(regexp.QuoteMeta(names[word]))
		case v.name:
			pattern.WriteString("(" + v.pattern + ")")
			fresh = append(fresh, word)
		default:
			pattern.WriteString(v.pattern)
		}
	}
	m := regexp.MustCompile("^" + pattern.String() + regexp.QuoteMeta(shown[done:]) + "$").FindStringSubmatch(squeeze(got))
	if m == nil {
		return false
	}
	for i, word := range fresh {
		names[word] = m[i+1]
	}
	return true
}

func TestOnlyNamesAndTimesMayDifferFromThePage(t *testing.T) {
	const shown, real, other = "dec_01K00000000000000000000000", "dec_01K11111111111111111111111", "dec_01K22222222222222222222222"
	names := map[string]string{}
	for _, c := range []struct {
		shown, got string
		want       bool
	}{
		{"Ask  " + shown + " at 09:00:01", "Ask " + real + "\nat 17:30:00\n", true},
		{"Ask " + shown, "Ask " + other, false},
		{"Paid 640 USD", "Paid 641 USD", false},
		{"one\n…\nfour", "one\ntwo\nthree\nfour", true},
		{"one", "one\ntwo", false},
		{"", "a warning", false},
	} {
		if match(c.shown, c.got, names) != c.want {
			t.Errorf("%q against %q is not %v", c.got, c.shown, c.want)
		}
	}
}
