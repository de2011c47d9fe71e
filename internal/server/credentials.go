package server

import (
	"cmp"
	"fmt"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/grant"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
)

// outbound returns the sender of an upstream that is reached over HTTP.
func (s *Server) outbound(c config.Upstream) (*outbound.Client, error) {
	if !c.Credentials.Personal() {
		return outbound.New(c, nil, s.log)
	}
	grants, err := grant.New(c, s, s.log)
	if err != nil {
		return nil, err
	}
	return outbound.New(c, grants, s.log)
}

// addConnections lets people connect their own accounts in the console.
func (s *Server) addConnections() error {
	for _, c := range s.config.Upstreams {
		if !c.Credentials.Personal() {
			continue
		}
		grants, err := grant.New(c, s, s.log)
		if err != nil {
			return fmt.Errorf("upstream %q: %w", c.Name, err)
		}
		s.console.OfferConnection(grants)
	}
	return nil
}

// AccountURL returns the page where people connect their own accounts.
func (s *Server) AccountURL() string {
	return identity.BrowserURL(cmp.Or(s.config.URL, s.url)) + "/account"
}
