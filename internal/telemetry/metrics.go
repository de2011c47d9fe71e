package telemetry

import (
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// maxPairs bounds the pairs of an agent and an action that have series of their
// own. A large policy, or years of renaming, would otherwise make millions.
const maxPairs = 2000

var (
	quickBuckets = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10}
	slowBuckets  = []float64{.005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}
)

// metrics are in two registries. Anyone may read the open one, so its labels name
// no agent and no action, and it tells nothing of money.
type metrics struct {
	open, private *prometheus.Registry

	decisions, observed, refusals, executions, facts, requests *prometheus.CounterVec
	actions, tokens, cost                                      *prometheus.CounterVec
	inFlight                                                   prometheus.Gauge
	deciding                                                   prometheus.Histogram
	performing                                                 *prometheus.HistogramVec

	pairs     sync.Map
	pairCount atomic.Int64
}

func newMetrics(o Options) *metrics {
	m := &metrics{open: prometheus.NewRegistry(), private: prometheus.NewRegistry()}
	open, private := promauto.With(m.open), promauto.With(m.private)
	counter := func(in promauto.Factory, name, help string, labels ...string) *prometheus.CounterVec {
		return in.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m.decisions = counter(open, "runtimeos_decisions_total", "Decisions, by their first verdict.", "verdict")
	m.observed = counter(open, "runtimeos_observed_total", "Calls that observe mode let through, by the verdict that they would have had.", "verdict")
	m.refusals = counter(open, "runtimeos_refusals_total", "Proposals that were answered with no decision. Caps give too_many_requests.", "code")
	m.executions = counter(open, "runtimeos_executions_total", "Calls that the gateway sent, by the upstream's answer.", "upstream", "outcome")
	m.facts = counter(open, "runtimeos_facts_total", "Facts that were asked of upstreams.", "upstream", "outcome")
	m.requests = counter(open, "runtimeos_http_requests_total", "HTTP requests that have ended.", "route", "code")
	m.actions = counter(private, "runtimeos_action_decisions_total", "Decisions, by the policy's entries for their agent and action.", "agent", "action", "verdict")
	m.tokens = counter(private, "runtimeos_model_tokens_total", "Tokens that model calls used.", "upstream", "agent", "kind")
	m.cost = counter(private, "runtimeos_model_cost_usd_total", "What model calls cost, where the provider reported usage.", "upstream", "agent")
	m.inFlight = open.NewGauge(prometheus.GaugeOpts{Name: "runtimeos_calls_in_flight", Help: "Proposals whose callers wait for an answer."})
	m.deciding = open.NewHistogram(prometheus.HistogramOpts{
		Name: "runtimeos_decision_duration_seconds", Help: "From a proposal to its durable decision, facts included.", Buckets: quickBuckets,
	})
	m.performing = open.NewHistogramVec(prometheus.HistogramOpts{
		Name: "runtimeos_upstream_duration_seconds", Help: "How long upstreams took over executions and facts.", Buckets: slowBuckets,
	}, []string{"upstream", "kind"})
	open.NewGauge(prometheus.GaugeOpts{
		Name: "runtimeos_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": o.Version, "goversion": runtime.Version()},
	}).Set(1)
	m.open.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	// A series that first appears at 1 has no increase, so those that alerts read start at 0.
	for _, verdict := range []string{"act", "ask", "stop"} {
		m.decisions.WithLabelValues(verdict)
	}
	for _, code := range []string{lifecycle.CodeTooMany, lifecycle.CodeUnavailable} {
		m.refusals.WithLabelValues(code)
	}
	for _, u := range o.Upstreams {
		for _, outcome := range []call.Outcome{call.Succeeded, call.Failed, call.Unknown} {
			m.executions.WithLabelValues(u.Name, string(outcome))
		}
	}
	return m
}

// ServeMetrics answers a scrape. With private, it adds the series that name agents,
// actions and money.
func (m *metrics) ServeMetrics(w http.ResponseWriter, r *http.Request, private bool) {
	sources := prometheus.Gatherers{m.open}
	if private {
		sources = append(sources, m.private)
	}
	w.Header().Set("Cache-Control", "no-store")
	promhttp.HandlerFor(sources, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(w, r)
}

func (m *metrics) countDecision(agent, action string, d view.Decision) {
	m.decisions.WithLabelValues(d.Decision).Inc()
	if d.Observed != "" {
		m.observed.WithLabelValues(d.Observed).Inc()
	}
	if !m.admit([2]string{agent, action}) {
		agent, action = other, other
	}
	m.actions.WithLabelValues(agent, action, d.Decision).Inc()
}

// admit reports whether a pair has series of its own, and gives it some if there is room.
func (m *metrics) admit(pair [2]string) bool {
	if _, known := m.pairs.Load(pair); known {
		return true
	}
	if m.pairCount.Load() >= maxPairs {
		return false
	}
	if _, known := m.pairs.LoadOrStore(pair, nil); !known {
		m.pairCount.Add(1)
	}
	return true
}

func (m *metrics) countExecution(upstream, agent string, r lifecycle.Reply, took time.Duration) {
	m.executions.WithLabelValues(upstream, string(r.Outcome)).Inc()
	m.performing.WithLabelValues(upstream, "execution").Observe(took.Seconds())
	if r.Cost == nil && r.Tokens == (call.Tokens{}) {
		return
	}
	if !m.admit([2]string{agent, upstream}) {
		agent = other
	}
	for kind, n := range map[string]int64{"input": r.Tokens.Input, "output": r.Tokens.Output, "cache_read": r.Tokens.CacheRead, "cache_write": r.Tokens.CacheWrite} {
		if n > 0 {
			m.tokens.WithLabelValues(upstream, agent, kind).Add(float64(n))
		}
	}
	if r.Cost != nil && r.Cost.Sign() > 0 {
		if usd, err := r.Cost.APD().Float64(); err == nil {
			m.cost.WithLabelValues(upstream, agent).Add(usd)
		}
	}
}
