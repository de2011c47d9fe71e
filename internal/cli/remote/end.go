package remote

import (
	"context"
	"net/http"
)

// End is Delete for a route that answers with what it ended.
func (c *Client) End(ctx context.Context, path string, reply any) error {
	return c.do(ctx, http.MethodDelete, path, nil, reply)
}
