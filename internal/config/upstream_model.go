package config

import (
	"slices"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
)

// Defaults for a provider of models.
const (
	DefaultModelTimeout = 10 * time.Minute
	DefaultMaxOutput    = 4096
)

// Model is what only a provider of models has.
type Model struct {
	// Prices are by a model's name, or by a glob of names.
	Prices map[string]Price
	// MaxOutput is the output cap, in tokens, of a request that has none.
	MaxOutput int64
	// RecordContent puts prompts and replies in the ledger, in place of their hashes.
	RecordContent bool
}

// Rates are in USD for a million tokens. Defaults are filled in.
type Rates struct {
	Input, Output, CacheRead, CacheWrite call.Decimal
	// CacheWriteLong is for entries that are kept longer than the provider's default.
	CacheWriteLong call.Decimal
}

// Price is what one model costs.
type Price struct {
	Rates
	// InputOnly says that no output price was given, as for a model of embeddings.
	InputOnly bool
	// Long replaces Rates for a request with more than LongAbove tokens of input.
	Long      *Rates
	LongAbove int64
	// Tiers multiply the cost of a request that names one as its service tier, speed or region.
	Tiers map[string]call.Decimal
	// MaxInput is the model's context window, or zero if it is not known.
	MaxInput int64
}

var (
	modelKeys = []string{"prices", "max_output_tokens", "record"}
	rateKeys  = []string{"input", "output", "cache_read", "cache_write", "cache_write_long"}
	priceKeys = slices.Concat(rateKeys, []string{"long_context", "tiers", "max_input_tokens"})
)

func readModel(u *Upstream, n *document.Node) {
	u.Timeout = DefaultModelTimeout
	u.Model = Model{Prices: map[string]Price{}, MaxOutput: tokenCount(n.Get("max_output_tokens"), DefaultMaxOutput)}
	if record := n.Get("record"); record != nil {
		u.Model.RecordContent = record.Choice("hashes", "content") == "content"
	}
	for _, e := range n.Get("prices").Entries() {
		u.Model.Prices[e.Name] = readPrice(u.Type, e.Value.Label("upstream %q, the price of %q", u.Name, e.Name))
	}
}

func readPrice(kind string, n *document.Node) Price {
	if n.Kind() != document.Map {
		n.Errorf("write what a million tokens cost in USD, as in {input: 0.25, output: 2}")
		return Price{}
	}
	n.Keys(priceKeys...)
	p := Price{Rates: readRates(kind, n), InputOnly: n.Get("output") == nil, MaxInput: tokenCount(n.Get("max_input_tokens"), 0)}
	if long := n.Get("long_context"); long != nil {
		long.Keys(append([]string{"above"}, rateKeys...)...)
		if !p.InputOnly {
			long.Require("output")
		}
		p.Long, p.LongAbove = new(readRates(kind, long)), tokenCount(long.Require("above"), 0)
	}
	for _, e := range n.Get("tiers").Entries() {
		if p.Tiers == nil {
			p.Tiers = map[string]call.Decimal{}
		}
		if p.Tiers[e.Name] = e.Value.Decimal(); p.Tiers[e.Name].Sign() <= 0 && !e.Value.Failed() {
			e.Value.Errorf("a tier multiplies the cost, so it must be more than 0, such as 2")
		}
	}
	return p
}

// readRates fills what is left out with figures that do not flatter: no discount for
// reading the cache, and the usual surcharges for writing it.
func readRates(kind string, n *document.Node) (r Rates) {
	rate := func(at *document.Node, omitted call.Decimal) call.Decimal {
		if at == nil {
			return omitted
		}
		d := at.Decimal()
		if d.Sign() < 0 {
			at.Errorf("a price cannot be below 0; give what a million tokens cost in USD")
		}
		return d
	}
	r.Input, r.Output = rate(n.Require("input"), call.Decimal{}), rate(n.Get("output"), call.Decimal{})
	r.CacheRead, r.CacheWrite = rate(n.Get("cache_read"), r.Input), r.Input
	if kind == TypeAnthropic {
		r.CacheWrite = r.Input.Mul(call.FromAPD(apd.New(125, -2)))
	}
	r.CacheWrite = rate(n.Get("cache_write"), r.CacheWrite)
	r.CacheWriteLong = rate(n.Get("cache_write_long"), slices.MaxFunc([]call.Decimal{r.Input.Add(r.Input), r.CacheWrite}, call.Decimal.Cmp))
	return r
}

func tokenCount(n *document.Node, omitted int64) int64 {
	if n == nil {
		return omitted
	}
	count := n.Int()
	if count < 1 && !n.Failed() {
		n.Errorf("%q must be a number of tokens above 0, such as 4096", n.Key().Text())
	}
	return int64(count)
}
