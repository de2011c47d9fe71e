package client

import (
	"context"
	"maps"
	"net/http"
	"net/url"
)

// Usage is what one group of model calls used. Only the names that it is grouped by are set.
type Usage struct {
	Day       string `json:"day,omitempty"`
	Agent     string `json:"agent,omitempty"`
	Run       string `json:"run,omitempty"`
	Principal string `json:"principal,omitempty"`
	Upstream  string `json:"upstream,omitempty"`
	Model     string `json:"model,omitempty"`

	Calls            int64 `json:"calls"`
	Tokens           int64 `json:"tokens"`
	InputTokens      int64 `json:"input_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
	CacheReadTokens  int64 `json:"cache_read_tokens"`
	CacheWriteTokens int64 `json:"cache_write_tokens"`
	// Cost is a decimal, in USD.
	Cost      string `json:"cost"`
	Estimated int64  `json:"estimated_calls"`
	Unpriced  int64  `json:"unpriced_calls"`
}

// Usage reads every page of GET /v1/usage, which takes group_by, agent, run, principal,
// upstream, model, since and until. It needs an admin's, an auditor's or a person's token.
func (c *Client) Usage(ctx context.Context, filter url.Values) ([]Usage, error) {
	query := url.Values{}
	maps.Copy(query, filter)
	var all []Usage
	for {
		var page struct {
			Items []Usage `json:"items"`
			Next  string  `json:"next"`
		}
		if err := c.Do(ctx, http.MethodGet, "/v1/usage?"+query.Encode(), nil, &page); err != nil {
			return nil, err
		}
		if all = append(all, page.Items...); page.Next == "" {
			return all, nil
		}
		query.Set("cursor", page.Next)
	}
}
