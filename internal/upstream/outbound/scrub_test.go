package outbound_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
)

const secret = `sk/live+9f"Xé<a>&b= 71qZ`

func TestG5EveryEchoIsHiddenWhereverAStreamIsCut(t *testing.T) {
	s := outbound.NewScrubber([]string{secret})
	quoted, _ := json.Marshal(secret)
	echoes := []string{
		secret, string(quoted), url.QueryEscape(secret), url.PathEscape(secret),
		`sk\/live+9f\"X\u00e9\u003ca\u003e\u0026b= 71qZ`,         // PHP's habits and Go's
		`sk/live+9f\"X\u00e9<a>&b= 71qZ`,                         // Python
		`sk/live\u002B9f\u0022X\u00E9\u003Ca\u003E\u0026b= 71qZ`, // .NET
	}
	for _, before := range []string{"", "a", "ab", "Bearer "} {
		echoes = append(echoes, base64.StdEncoding.EncodeToString([]byte(before+secret+"\n")), base64.URLEncoding.EncodeToString([]byte(before+secret)))
	}
	for _, echo := range echoes {
		text := "data: bad key " + echo + ".\n\n"
		want := s.Scrub(text)
		if !strings.Contains(want, "[hidden]") || len(want) > len("data: bad key [hidden].\n\n")+14 {
			t.Errorf("%s became %q", echo, want)
		}
		for cut := range len(text) {
			got, err := io.ReadAll(s.ScrubStream(io.MultiReader(strings.NewReader(text[:cut]), strings.NewReader(text[cut:]))))
			if string(got) != want || err != nil {
				t.Fatalf("cut at %d: %q, %v; want %q", cut, got, err, want)
			}
		}
	}
}

func TestAStreamHoldsBackOnlyWhatMayBeASecret(t *testing.T) {
	s := outbound.NewScrubber([]string{secret})
	broken := io.MultiReader(strings.NewReader("data: 1\n\n"+secret[:20]), iotest.ErrReader(io.ErrUnexpectedEOF))
	if got, err := io.ReadAll(s.ScrubStream(broken)); string(got) != "data: 1\n\n" || err == nil {
		t.Errorf("got %q, %v", got, err)
	}
	if got, _ := io.ReadAll(s.ScrubStream(strings.NewReader("ask"))); string(got) != "ask" {
		t.Errorf("the end of a stream was lost: %q", got)
	}
}

func TestScrubbingAgreesWithReplacingLongestFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[!#]{2,5}`), 1, 6).Draw(t, "secrets")
		text := rapid.StringMatching(`[!#.]{0,40}`).Draw(t, "text")
		var pairs []string
		for size := 5; size > 1; size-- {
			for _, one := range secrets {
				if len(one) == size {
					pairs = append(pairs, one, "[hidden]")
				}
			}
		}
		s, want := outbound.NewScrubber(secrets[1:]), strings.NewReplacer(pairs...).Replace(text)
		s.Add(time.Time{}, secrets[0])
		streamed, _ := io.ReadAll(iotest.OneByteReader(s.ScrubStream(iotest.OneByteReader(strings.NewReader(text)))))
		if got := s.Scrub(text); got != want || string(streamed) != want {
			t.Fatalf("got %q and %q, want %q", got, streamed, want)
		}
	})
}

func TestScrubJSONKeepsAllElse(t *testing.T) {
	s := outbound.NewScrubber([]string{"hunter-22", "4815162342"})
	for raw, want := range map[string]string{
		`{"a": 1.50, "a" : "\u0068unter-22!"}`: `{"a": 1.50, "a" : "[hidden]!"}`,
		`[4815162342, {"hunter-22":null}]`:     `["[hidden]", {"[hidden]":null}]`,
		`{"cut": "hunter-22`:                   `{"cut": "[hidden]`,
		`<p>hunter-22`:                         `<p>[hidden]`,
	} {
		if got := string(s.ScrubJSON([]byte(raw))); got != want {
			t.Errorf("%s became %s, want %s", raw, got, want)
		}
	}
}

func TestOnlyLongExpiredSecretsAreForgotten(t *testing.T) {
	s, now := outbound.NewScrubber([]string{"fixed-key"}), time.Now()
	s.Add(now.Add(time.Hour), "live-token")
	for i := range 2100 {
		s.Add(now.Add(time.Duration(i-2100)*time.Second), fmt.Sprintf("token-%04d", i))
	}
	if got := s.Scrub("fixed-key live-token token-0000 token-1100 token-2099"); got != "[hidden] [hidden] token-0000 [hidden] [hidden]" {
		t.Errorf("got %q", got)
	}
}

func BenchmarkScrubAMegabyte(b *testing.B) {
	text := strings.Repeat("The order was refunded on the third of May, in full. ", 20000)
	for _, n := range []int{1, 1000} {
		secrets := make([]string, n)
		for i := range secrets {
			secrets[i] = base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d is a token of some length", i*7919))
		}
		s := outbound.NewScrubber(secrets)
		b.Run(fmt.Sprint(n, " secrets"), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				s.Scrub(text)
			}
		})
	}
}
