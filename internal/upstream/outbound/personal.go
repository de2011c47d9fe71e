package outbound

import (
	"context"
	"net/http"
	"strings"
)

// personal gives each call the grant of the person that it is made for, and no other.
type personal struct {
	upstream string
	grants   Grants
	listAs   string
	fixed    bool // the Runtime has an Authorization header of its own
	scrubber *Scrubber
}

func (p *personal) credential(ctx context.Context, o Options, rejected http.Header) (http.Header, error) {
	person := o.Principal
	if o.Own && !o.job && person == "" {
		person = p.listAs
	}
	switch {
	case o.Own && (p.fixed || person == ""):
		return nil, nil
	case person == "":
		return nil, NoCredential("%s takes each person's own account, and this call is made for nobody. Tell the user that the agent needs a token or a run with a principal", p.upstream)
	}
	token, expires, err := p.grants.Token(ctx, person, strings.TrimPrefix(rejected.Get("Authorization"), "Bearer "))
	if err != nil {
		return nil, err
	}
	p.scrubber.Add(expires, token)
	return bearer(token), nil
}
