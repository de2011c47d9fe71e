//go:build linux

package limits_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

const (
	smallPolicy = "actions: {look: {effect: read}, pay: {effect: update}}\nagents: {clerk: {boundary: {action: ['*']}}}\n"
	yamlFile    = "A policy, data, test or configuration file"
)

var comment = "# " + strings.Repeat("x", 77) + "\n"

var files = []limit{
	{row: yamlFile, way: "of policy", most: 16 * mib, names: "16 MiB", far: endless, heavy: true, try: func(w *world, n int) (bool, string) {
		return w.run(nil, "check", w.sized("policy.yaml", smallPolicy+"*", comment, n))
	}},
	{row: yamlFile, way: "of policy, with a list", most: 16 * mib, names: "16 MiB", far: endless, heavy: true, try: func(w *world, n int) (bool, string) {
		return w.run(nil, "check", w.sized("policy.yaml", smallPolicy+"data:\n  payees:\n*", "    - DE89370400440532013000\n", n))
	}},
	{row: yamlFile, way: "of JSON", most: 16 * mib, names: "16 MiB", far: endless, try: func(w *world, n int) (bool, string) {
		w.sized("payees.json", `[*{}]`, `{"name":"Ann","iban":"DE89370400440532013000"},`+"\n", n)
		return w.check("data: {payees: {file: payees.json}}")
	}},
	{row: yamlFile, way: "of tests", most: 16 * mib, names: "16 MiB", far: endless, heavy: true, try: func(w *world, n int) (bool, string) {
		w.sized("cases.yaml", "cases: [{name: a, steps: [{action: look, expect: act}]}]\n*", comment, n)
		return w.run(nil, "test", w.policy(""), "cases.yaml")
	}},
	{row: yamlFile, way: "of configuration", most: 16 * mib, names: "16 MiB", far: endless, heavy: true, try: func(w *world, n int) (bool, string) {
		w.sized("runtimeos.yaml", "policy: "+w.policy("")+"\n*", comment, n)
		return w.run(nil, "decide", "look")
	}},
	{row: "Nesting", way: "in a file", most: 64, names: "64 deep", far: 100_000, try: func(w *world, n int) (bool, string) {
		return w.check("data: {deep: " + nested(n-2) + "}")
	}},
	{row: "The lines and items of a YAML file", most: 1_000_000, names: "1,000,000", far: 8_000_000, heavy: true, try: func(w *world, n int) (bool, string) {
		shape := smallPolicy + "data:\n  sizes: [*0]"
		for _, mark := range "\n,[{" {
			n -= strings.Count(shape, string(mark))
		}
		return w.run(nil, "check", w.write("policy.yaml", filled(shape, "0,", n)))
	}},
	{row: "A CSV table", most: 2_000_000, names: "2,000,000 cells", far: 2_400_000, heavy: true, try: func(w *world, n int) (bool, string) {
		w.write("table.csv", filled("a,b,c,d\n*", "1,2,3,4\n", (n+3)/4-1))
		return w.check("data: {table: {file: table.csv}}")
	}},
	{row: "An expression", most: 20_000, names: "20,000", far: 4 * mib, try: func(w *world, n int) (bool, string) {
		return w.check(fmt.Sprintf(`rules: [{id: a, then: stop, when: "purpose == '%s'"}]`, strings.Repeat("x", n-len("purpose == ''"))))
	}},
	{row: "A number that an expression computes", most: 400, names: "400 digits", far: 5000, try: func(w *world, n int) (bool, string) {
		product := strings.Repeat("args.big * ", (n-1)/99) + "args.rest"
		return w.decide(product+" < 0", fmt.Sprintf(`{"big": 1e99, "rest": 1e%d}`, (n-1)%99))
	}},
	{row: "The results that run.results reads", most: 1000, names: "1,000", far: 2000, heavy: true, try: func(w *world, n int) (bool, string) {
		w.write("runs.jsonl", filled(`{"steps":[*{"action":"pay"}]}`, `{"action":"look","result":1},`, n))
		ok, said := w.run(nil, "replay", "--json", "--runs", "runs.jsonl", "--policy", w.policy(`rules: [{id: a, action: pay, then: stop, when: "size(run.results('look')) == 0"}]`))
		return ok && !strings.Contains(said, `"stop"`), said[max(0, len(said)-500):]
	}},
	{row: "An upstream's name", most: 64, names: "64 letters", try: func(w *world, n int) (bool, string) {
		w.write("runtimeos.yaml", text("policy: %s\nupstreams: {%q: {type: memory}}", w.policy(""), strings.Repeat("x", n)))
		_, said := w.run(nil, "doctor")
		return strings.Contains(said, "policy") && !strings.Contains(said, "runtimeos.yaml:2"), said
	}},
	{row: "An OpenAPI document", most: 128 * mib, names: "128 MiB", far: endless, heavy: true, try: func(w *world, n int) (bool, string) {
		example := `{"summary":"` + strings.Repeat("x", 200) + `"},` + "\n"
		return w.run(nil, "actions", w.sized("rest.json", `{"x-examples":[*{}],`+restDocument[1:], example, n))
	}},
	{row: "A line of an export", most: 256 * mib, names: "256 MiB", far: endless, heavy: true, try: func(w *world, n int) (bool, string) {
		header, rest, _ := bytes.Cut(runtimetest.Start(w.t, runtimetest.Options{Policy: smallPolicy}).Export(), []byte("\n"))
		first, rest, _ := bytes.Cut(rest, []byte("\n"))
		line := padded("{*"+strings.ReplaceAll(string(first[1:]), "\n", "")+"\n", " ", n)
		return w.run(io.MultiReader(text("%s\n", header), line, bytes.NewReader(rest)), "ledger", "verify", "-")
	}},
	{row: "A line of recorded runs", most: 256 * mib, names: "256 MiB", far: endless, heavy: true, try: func(w *world, n int) (bool, string) {
		step := `{"action":"look","result":"` + strings.Repeat("x", mib) + `"},`
		return w.run(padded(`{"steps":[*{"action":"look"}]}`+"\n", step, n), "replay", "--runs", "-", "--policy", w.policy(""))
	}},
}

func (w *world) policy(more string) string {
	return w.write("policy.yaml", text("%s%s\n", smallPolicy, more))
}

func (w *world) check(more string) (bool, string) { return w.run(nil, "check", w.policy(more)) }

// decide has worked if a condition that is false could be evaluated.
func (w *world) decide(when, args string) (bool, string) {
	ok, said := w.run(nil, "decide", "look", args, "--json", "--policy", w.policy(fmt.Sprintf(`rules: [{id: a, then: stop, when: %q}]`, when)))
	return ok && !strings.Contains(said, `"stop"`), said
}
