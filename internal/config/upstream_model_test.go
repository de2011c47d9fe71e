package config_test

import (
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/config"
)

func TestMistakesInPrices(t *testing.T) {
	for settings, want := range map[string]string{
		`prices: {small: 2}`:                                           "{input: 0.25, output: 2}",
		`prices: {small: }`:                                            "{input: 0.25, output: 2}",
		`prices: {small: {output: 2}}`:                                 `"input"`,
		`prices: {small: {input: 1, ouput: 2}}`:                        `did you mean "output"?`,
		`prices: {small: {input: -1}}`:                                 "below 0",
		`prices: {small: {input: $1}}`:                                 "number",
		`prices: {small: {input: 1, tiers: {fast: 0}}}`:                "more than 0",
		`prices: {a: {input: 1, output: 1, long_context: {input: 2}}}`: `"above"`,
		`max_output_tokens: 0`:                                         "above 0",
		`record: true`:                                                 "content",
	} {
		name, _ := write(t, `upstreams: {llm: {type: openai, url: "http://127.0.0.1:1", `+settings+`}}`)
		if _, err := config.Load(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}
