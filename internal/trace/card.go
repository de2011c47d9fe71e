package trace

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/provenance"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// These bound a card's work, whatever an agent sent or has done.
const (
	recentSteps   = 3
	lookBack      = 100 // steps
	lookBackBytes = 2 << 20
	maxSuspects   = 50
	// Shorter values, and numbers, turn up in results by chance.
	minSuspect, minSuspectNumber = 4, 6
	excerptMargin                = 90
)

// Card returns a decision as people weigh it. trusts says whether its run trusts a
// provenance key, and sees whether the caller may read another decision.
func (f *File) Card(tx *store.Tx, trusts func(key string) bool, sees func(*File) bool) view.Card {
	run := tx.Run(f.Run)
	c := view.Card{Decision: f.Complete(tx).View(People), Unsettled: f.Unsettled(tx.Now())}
	for _, name := range slices.Sorted(maps.Keys(f.Body.Input.Facts)) {
		fact := f.Body.Input.Facts[name]
		c.Facts = append(c.Facts, view.Fact{Name: name, Value: fact.Value, Error: fact.Error, Source: fact.Source, At: fact.At})
	}
	if permit := f.Terms.Permit; !f.Granted.IsZero() {
		c.Grant = &view.Grant{LedgerIndex: f.GrantIndex, Issued: f.Granted}
		if permit != nil {
			c.Grant.Expires, c.Grant.MaxExecution = permit.Expires, permit.MaxExecution
		}
	}
	c.Run = view.RunSoFar{Task: store.Body[record.RunBody](tx, run.Index).Task, Standing: run.Standing, Tainted: run.Tainted}

	// A run forgets what it trusted once it ends or idles. After that, only what the
	// decision recorded can be told.
	remembers := f.Status == view.Pending && tx.Remembers(run, f.At)
	suspects := f.suspects(func(key string) bool { return !remembers || trusts(key) })
	if run.Tainted && len(suspects) > 0 {
		f.findOrigins(tx, suspects)
	}
	steps := map[string]view.RunStep{}
	step := func(id string) view.RunStep {
		if _, told := steps[id]; !told {
			steps[id] = brief(Open(tx, tx.Decision(id)), sees)
		}
		return steps[id]
	}
	id := f.Previous
	for ; id != "" && len(steps) < recentSteps; id = tx.Decision(id).Previous {
		step(id)
	}
	c.Run.Earlier = id != ""
	for _, s := range suspects {
		if s.origin != "" {
			s.From = new(step(s.origin))
			// A result may repeat what its call redacts, and a cut value could not be found and hidden.
			if !s.From.Readable && len(Open(tx, tx.Decision(s.origin)).Body.Redact) > 0 {
				s.Excerpt = ""
			}
		}
		if s.refused || s.From != nil {
			c.Untrusted = append(c.Untrusted, s.Untrusted)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(steps)) {
		c.Run.Steps = append(c.Run.Steps, steps[id])
	}
	return c
}

func brief(f *File, sees func(*File) bool) view.RunStep {
	d := view.Decision{ID: f.ID, Title: f.Body.Result.Title.Full, Created: f.At, Status: f.Status, ReplacedBy: f.ReplacedBy}
	for _, e := range f.Executions {
		d.Executions = append(d.Executions, view.Execution{Outcome: e.Outcome})
	}
	readable := sees(f)
	if !readable {
		d.Title = f.Action // A title may print anything of the call.
	}
	return view.RunStep{Decision: d, Readable: readable}
}

// suspect is a value in the arguments that the run does not trust.
type suspect struct {
	view.Untrusted
	refused bool   // by a rule's trusted()
	origin  string // a decision's id
}

// suspects lists what a rule refused to trust, and then the other untrusted values.
func (f *File) suspects(trusts func(key string) bool) []*suspect {
	asked := f.Body.Input.Evidence.Trusted
	var refusedKeys []string
	for key, trusted := range asked {
		if !trusted {
			refusedKeys = append(refusedKeys, key)
		}
	}
	slices.Sort(refusedKeys)
	refusedKeys = refusedKeys[:min(len(refusedKeys), maxSuspects)]

	var refused, others []*suspect
	args, looked := f.Body.Input.Signal.Args.Fields(), 0
	for _, name := range slices.Sorted(maps.Keys(args)) {
		seen := map[string]bool{}
		add := func(to *[]*suspect, value string) {
			if !seen[value] && len(*to) < maxSuspects {
				seen[value] = true
				*to = append(*to, &suspect{Untrusted: view.Untrusted{Argument: name, Value: value}, refused: to == &refused})
			}
		}
		scalars(args[name], func(v any, text string) {
			key := provenance.Key(v)
			trusted, wasAsked := asked[key]
			if wasAsked {
				if !trusted {
					add(&refused, text)
				}
				return
			}
			// A rule may have asked about a part of the text, such as a link in it.
			for _, part := range refusedKeys {
				if find(text, part) >= 0 {
					add(&refused, part)
				}
			}
			_, number := v.(json.Number)
			if len(text) >= minSuspectNumber || !number && len(text) >= minSuspect {
				if looked++; looked <= maxSuspects && !trusts(key) {
					add(&others, text)
				}
			}
		})
	}
	return append(refused, others...)
}

// findOrigins gives each suspect the first of the run's recent steps that returned it.
func (f *File) findOrigins(tx *store.Tx, suspects []*suspect) {
	read := 0
	for n, id := 0, f.Previous; id != "" && n < lookBack && read < lookBackBytes; n++ {
		d := tx.Decision(id)
		for _, e := range d.Executions {
			result, ok := visible(Outcome(tx, &e), Agents)
			if !ok {
				continue
			}
			read += len(result.Raw)
			text, sent := resultText(result), ""
			for _, s := range suspects {
				at := find(text, s.Value)
				if at < 0 {
					continue
				}
				if sent == "" {
					sent = allText(store.Body[record.RulingBody](tx, d.Ruling).Input.Signal.Args.Fields())
				}
				// A result that repeats its call's arguments brought nothing in.
				if find(sent, s.Value) < 0 {
					s.origin, s.Excerpt = id, excerpt(text, at, at+len(s.Value))
				}
			}
		}
		id = d.Previous
	}
}

func resultText(result call.Result) string {
	value, err := result.Value()
	if err != nil {
		return string(result.Raw)
	}
	return allText(value)
}

// allText returns the texts and numbers in a JSON value, each ended by a NUL.
func allText(v any) string {
	var all strings.Builder
	scalars(v, func(_ any, text string) { all.WriteString(text + "\x00") })
	return all.String()
}

func scalars(v any, visit func(v any, text string)) {
	switch v := v.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			scalars(v[name], visit)
		}
	case []any:
		for _, item := range v {
			scalars(item, visit)
		}
	case string:
		visit(v, v)
	case json.Number:
		visit(v, string(v))
	}
}

// find returns where value stands in text, and not as part of a longer word, or -1.
func find(text, value string) int {
	inWord := func(r rune) bool { return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) }
	for from, tries := 0, 0; value != "" && tries < maxSuspects; tries++ {
		at := strings.Index(text[from:], value)
		if at < 0 {
			break
		}
		at += from
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		after, _ := utf8.DecodeRuneInString(text[at+len(value):])
		if !inWord(before) && !inWord(after) {
			return at
		}
		from = at + 1
	}
	return -1
}

// excerpt returns text[from:to] with what surrounds it in the same value.
func excerpt(text string, from, to int) string {
	before := text[strings.LastIndexByte(text[:from], 0)+1 : from]
	after, _, _ := strings.Cut(text[to:], "\x00")
	if len(before) > excerptMargin {
		before = "…" + strings.ToValidUTF8(before[len(before)-excerptMargin:], "")
	}
	return before + call.Shorten(text[from:to], 2*excerptMargin) + call.Shorten(after, excerptMargin)
}
