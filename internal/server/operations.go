package server

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/certs"
	"github.com/runtime-os/runtimeos/internal/disk"
	"github.com/runtime-os/runtimeos/internal/inbound/api"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/telemetry"
	"github.com/runtime-os/runtimeos/internal/view"
)

// operations is what a server shows to probes, scrapers and load balancers.
type operations struct {
	telemetry    *telemetry.Telemetry
	certs        *certs.Server // nil without TLS
	leaving      atomic.Bool
	storeFailing atomic.Bool
	writable     sampler[struct{}]
	vitals       sampler[lifecycle.Vitals]
}

func (s *Server) observer() lifecycle.Observer {
	s.telemetry = telemetry.New(telemetry.Options{
		Upstreams: s.config.Upstreams, Traces: s.options.Traces, Version: s.options.Version, Log: s.log,
		Names: func(action string) (*policy.Policy, string) {
			now := s.store.Snapshot()
			if tool := now.Tools[action]; tool != nil {
				return now.Policy, tool.Upstream
			}
			return now.Policy, ""
		},
	})
	return s.telemetry
}

// handler adds /metrics, and puts what every request passes in front of the routes.
func (s *Server) handler() http.Handler {
	s.writable.read = s.tryStore
	s.vitals.read = s.runtime.Vitals
	s.telemetry.Watch(s.state)
	s.mux.HandleFunc("GET /metrics", s.serveMetrics)
	needsCertificate := s.config.TLS != nil && s.config.TLS.ClientCA != ""
	return s.telemetry.Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.leaving.Load() {
			w.Header().Set("Connection", "close") // The next request may reach another replica.
		}
		if needsCertificate && len(r.TLS.VerifiedChains) == 0 && r.URL.Path != "/healthz" && r.URL.Path != "/readyz" {
			api.Refuse(w, r, lifecycle.CodeForbidden, "This Runtime needs a client certificate from an authority in its tls.client_ca. On the command line, set "+
				certs.EnvClientCert+" and "+certs.EnvClientKey+".")
			return
		}
		s.mux.ServeHTTP(w, r)
	}))
}

// serveMetrics gives the open series to anyone, and all of them to an auditor or an admin.
func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		s.telemetry.ServeMetrics(w, r, false)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), sampleWait)
	defer cancel()
	who, err := s.runtime.Authenticate(ctx, strings.TrimSpace(secret))
	switch refusal, _ := errors.AsType[*lifecycle.Refusal](err); {
	case refusal != nil && refusal.Code == lifecycle.CodeUnauthorized:
		api.Refuse(w, r, refusal.Code, refusal.Message)
	case err != nil: // The store is down, which is when metrics matter most.
		s.telemetry.ServeMetrics(w, r, false)
	case who.Role == call.RoleAuditor || who.Role == call.RoleAdmin:
		s.telemetry.ServeMetrics(w, r, true)
	default:
		api.Refuse(w, r, lifecycle.CodeForbidden, "Metrics by agent and action need a token with the role auditor or admin. Send no token to read the rest.")
	}
}

func (s *Server) state() telemetry.State {
	state := telemetry.State{Ready: s.started() && s.unready() == "", PolicyBroken: s.runtime.PolicyBroken(), Upstreams: map[string]view.Health{}}
	if vitals, err := s.vitals.get(); err == nil {
		state.Vitals = &vitals
	}
	for name, u := range s.upstreams {
		state.Upstreams[name] = u.Health()
	}
	if space, err := disk.Measure(s.config.Store); err == nil && !s.store.Shared() {
		state.DiskFree, state.DiskReserve = space.Free, space.Reserve()
	}
	state.Witnesses, _ = s.keys.Witnesses() // A damaged file is replaced at the next checkpoint.
	if s.certs != nil {
		state.CertificateExpires = s.certs.Certificate().NotAfter
	}
	return state
}
