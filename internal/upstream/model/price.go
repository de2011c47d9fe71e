package model

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
)

var (
	one       = call.DecimalOf(1)
	millionth = call.FromAPD(apd.New(1, -6))

	// tierKeys choose a tier. Each lists those that an account's own settings may
	// choose for a request that leaves it open.
	tierKeys = map[string][]string{"service_tier": {"priority", "scale"}, "speed": nil, "inference_geo": {"us"}}
	// plainTiers cost no more than the list price.
	plainTiers = []string{"default", "standard", "standard_only", "global", "not_available", "flex", "batch"}
)

// Quote implements lifecycle.Metered.
func (u *Upstream) Quote(args call.Args, envelope json.RawMessage) (lifecycle.Quote, error) {
	r, err := u.read(args, envelope)
	if err != nil {
		return lifecycle.Quote{}, err
	}
	q := lifecycle.Quote{Args: r.args, Target: r.model}
	if !u.recordContent {
		q.Withhold = r.withheld()
	}
	q.Amount, q.Unpriced = u.worstCase(r)
	return q, nil
}

// priceOf returns a model's price and its key, or nil. An exact name wins, then the
// glob with the most literal characters. Where two tie, the key names both.
func (u *Upstream) priceOf(model string) (*config.Price, string) {
	if price, ok := u.prices[model]; ok {
		return &price, model
	}
	var best []string
	most := -1
	for _, key := range slices.Sorted(maps.Keys(u.prices)) {
		switch literals := len(key) - strings.Count(key, "*") - strings.Count(key, "?"); {
		case literals < most || !(policy.Globs{key}).Match(model):
		case literals > most:
			best, most = []string{key}, literals
		default:
			best = append(best, key)
		}
	}
	if len(best) != 1 {
		return nil, strings.Join(best, " and ")
	}
	return new(u.prices[best[0]]), best[0]
}

// worstCase returns the most that a request can cost, or why there is no most.
func (u *Upstream) worstCase(r *request) (*call.Decimal, string) {
	if r.api.free() {
		return &call.Decimal{}, ""
	}
	price, key := u.priceOf(r.model)
	prices := "upstreams." + u.name + ".prices."
	switch {
	case price == nil && key != "":
		return nil, fmt.Sprintf("The prices for %s both match the model %q. Add %s%s to the config.", key, r.model, prices, r.model)
	case price == nil:
		return nil, fmt.Sprintf("The model %q has no price. Add %s%s to the config, with its input and output prices.", r.model, prices, r.model)
	case price.InputOnly && r.api != embeddings:
		return nil, fmt.Sprintf("The model %q has no price for its output. Add %s%s.output to the config.", r.model, prices, key)
	}
	b := r.bound()
	switch {
	case b.open != "":
		return nil, fmt.Sprintf("The cost of %s cannot be bounded from the request. Leave it out.", b.open)
	case b.unseen != "" && price.MaxInput == 0:
		return nil, fmt.Sprintf("The cost of %s cannot be bounded from the request. Send its text instead, or add %s%s.max_input_tokens to the config.", b.unseen, prices, key)
	case b.unseen != "", price.MaxInput > 0 && b.input > price.MaxInput && r.api != embeddings:
		b.input = price.MaxInput
	}
	factor, missing := tierFactor(price, r.args.Fields(), nil)
	if missing != "" {
		return nil, fmt.Sprintf("The tier %s has no price. Leave it out, or add %s%s.tiers.%s to the config.", quoted(missing), prices, key, call.Shorten(missing, 60))
	}
	most := b.cost(price.Rates, r.api)
	if price.Long != nil && b.input > price.LongAbove {
		most = dearest(most, b.cost(*price.Long, r.api))
	}
	return new(most.Mul(factor)), ""
}

func (b *bound) cost(rates config.Rates, a api) call.Decimal {
	input := rates.Input
	if a != embeddings {
		input = dearest(input, rates.CacheRead, rates.CacheWrite)
	}
	if b.longCache {
		input = dearest(input, rates.CacheWriteLong)
	}
	return times(b.input, input).Add(times(b.output, rates.Output))
}

// cost returns what a reply's usage comes to, or nil if the config cannot say.
func (u *Upstream) cost(r *request, used *usage) *call.Decimal {
	price, _ := u.priceOf(r.model)
	if price == nil || price.InputOnly && r.api != embeddings {
		return nil
	}
	factor, missing := tierFactor(price, r.args.Fields(), used.tiers)
	if missing != "" {
		return nil
	}
	t, rates := used.Tokens, price.Rates
	if price.Long != nil && t.Input+t.CacheRead+t.CacheWrite > price.LongAbove {
		rates = *price.Long
	}
	total := times(t.Input, rates.Input).Add(times(t.Output, rates.Output)).Add(times(t.CacheRead, rates.CacheRead)).
		Add(times(t.CacheWrite-used.longWrite, rates.CacheWrite)).Add(times(used.longWrite, rates.CacheWriteLong))
	return new(total.Mul(factor))
}

// tierFactor multiplies the tiers that a request asks for, or names one that has no
// price. Once the provider has said which it served, those count instead; until then
// the factor is the largest that they could give.
func tierFactor(price *config.Price, body map[string]any, served map[string]string) (factor call.Decimal, missing string) {
	factor = one
	for _, key := range slices.Sorted(maps.Keys(tierKeys)) {
		asked := text(body[key])
		each, known := tierPrice(price, asked)
		switch actual, priced := tierPrice(price, served[key]); {
		case priced:
			each = actual
		case asked != "" && asked != "auto" && !known:
			return factor, asked
		case !known && served != nil:
			each = one
		case !known:
			each = one
			for _, tier := range tierKeys[key] {
				each = dearest(each, price.Tiers[tier])
			}
		case served == nil:
			each = dearest(each, one) // A cheap tier may fall back to the plain one.
			if asked == "fast" && key == "service_tier" {
				each = dearest(each, price.Tiers["priority"]) // OpenAI reports it under that name.
			}
		}
		factor = factor.Mul(each)
	}
	return factor, ""
}

func tierPrice(price *config.Price, tier string) (call.Decimal, bool) {
	if factor, ok := price.Tiers[tier]; ok {
		return factor, true
	}
	return one, slices.Contains(plainTiers, tier)
}

func times(tokens int64, perMillion call.Decimal) call.Decimal {
	return call.DecimalOf(tokens).Mul(perMillion).Mul(millionth)
}

func dearest(prices ...call.Decimal) call.Decimal { return slices.MaxFunc(prices, call.Decimal.Cmp) }
