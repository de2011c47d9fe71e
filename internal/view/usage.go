package view

import "github.com/runtime-os/runtimeos/internal/call"

// Usage is what one group of model calls used. Only the names that it is grouped by are set.
type Usage struct {
	Day       string `json:"day,omitempty" doc:"The date in UTC on which the calls began."`
	Agent     string `json:"agent,omitempty"`
	Run       string `json:"run,omitempty"`
	Principal string `json:"principal,omitempty" doc:"The person that the agent acted for, or [erased]."`
	Upstream  string `json:"upstream,omitempty"`
	Model     string `json:"model,omitempty"`

	Calls            int64  `json:"calls" doc:"Those that have ended, but for those that were given back."`
	Tokens           int64  `json:"tokens" doc:"The sum of the four counts."`
	InputTokens      int64  `json:"input_tokens" doc:"Those that were neither read from the cache nor written to it."`
	OutputTokens     int64  `json:"output_tokens"`
	CacheReadTokens  int64  `json:"cache_read_tokens"`
	CacheWriteTokens int64  `json:"cache_write_tokens"`
	Cost             string `json:"cost" doc:"In USD."`
	Estimated        int64  `json:"estimated_calls" doc:"The calls that reported no usage, and count at their worst case."`
	Unpriced         int64  `json:"unpriced_calls" doc:"The calls that have no price, and add nothing to the cost."`
}

// Dollars returns the cost as a number.
func (u Usage) Dollars() (cost call.Decimal) {
	_ = cost.UnmarshalText([]byte(u.Cost)) // The zero Usage has no text, and costs nothing.
	return cost
}

// TotalUsage adds up groups.
func TotalUsage(groups []Usage) (total Usage) {
	var cost call.Decimal
	for _, u := range groups {
		total.Calls += u.Calls
		total.Tokens += u.Tokens
		total.InputTokens += u.InputTokens
		total.OutputTokens += u.OutputTokens
		total.CacheReadTokens += u.CacheReadTokens
		total.CacheWriteTokens += u.CacheWriteTokens
		total.Estimated += u.Estimated
		total.Unpriced += u.Unpriced
		cost = cost.Add(u.Dollars())
	}
	total.Cost = cost.String()
	return total
}
