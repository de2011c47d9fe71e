package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// State is how a server stands at a scrape.
type State struct {
	Ready        bool
	PolicyBroken bool
	Vitals       *lifecycle.Vitals // nil if the store cannot be read
	Upstreams    map[string]view.Health
	Witnesses    []keys.Witnessed
	// DiskFree and DiskReserve are zero where the store is not on this machine's disk.
	DiskFree, DiskReserve int64
	CertificateExpires    time.Time // zero without TLS
}

// Watch has every scrape call read. It must be called once.
func (m *metrics) Watch(read func() State) { m.open.MustRegister(gauges(read)) }

type gauges func() State

// Describe sends nothing, since which gauges there are depends on the state.
func (gauges) Describe(chan<- *prometheus.Desc) {}

// Collect leaves out a figure that is not known, where a zero would reassure.
func (read gauges) Collect(out chan<- prometheus.Metric) {
	s := read()
	gauge := func(name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, value)
	}
	gauge("runtimeos_ready", "Whether /readyz succeeds.", flag(s.Ready))
	gauge("runtimeos_policy_load_error", "Whether the policy's files fail to load, so that an earlier policy is in force.", flag(s.PolicyBroken))
	if v := s.Vitals; v != nil {
		gauge("runtimeos_ledger_records", "Records in the ledger.", float64(v.Records))
		gauge("runtimeos_asks_waiting", "Asks that wait for votes.", float64(v.WaitingAsks))
		gauge("runtimeos_oldest_ask_age_seconds", "How long the oldest of them has waited.", v.LongestWait.Seconds())
		gauge("runtimeos_unknown_outcomes", "Calls whose outcome is unknown, and not yet settled.", float64(v.Unknown))
		gauge("runtimeos_tools_held", "Tools that changed, and wait for an admin to accept them.", float64(v.HeldTools))
		gauge("runtimeos_firings_waiting", "Firings of triggers that wait, or are under way.", float64(v.Firings))
		misfires := prometheus.NewDesc("runtimeos_misfires_total", "Triggers that did not fire, for an error or as a loop.", nil, nil)
		out <- prometheus.MustNewConstMetric(misfires, prometheus.CounterValue, float64(v.Misfires))
		gauge("runtimeos_halts", "Halts in force.", float64(v.Halts))
		gauge("runtimeos_store_rewound", "Whether the Runtime has halted itself because its store went back in time.", flag(v.Rewound))
	}
	if s.DiskReserve > 0 {
		gauge("runtimeos_disk_free_bytes", "Free space on the store's disk.", float64(s.DiskFree))
		gauge("runtimeos_disk_reserve_bytes", "The free space below which proposals are refused.", float64(s.DiskReserve))
	}
	if !s.CertificateExpires.IsZero() {
		gauge("runtimeos_tls_expiry_timestamp_seconds", "When the certificate that is served expires.", float64(s.CertificateExpires.Unix()))
	}
	if len(s.Witnesses) > 0 {
		var failing, forked float64
		for _, w := range s.Witnesses {
			failing, forked = failing+flag(w.Problem != ""), forked+flag(w.Forked)
		}
		gauge("runtimeos_witnesses_failing", "Witnesses that did not cosign the last checkpoint that they were sent.", failing)
		gauge("runtimeos_witnesses_forked", "Those of them that have seen another history.", forked)
	}
	up := prometheus.NewDesc("runtimeos_upstream_up", "Whether an upstream is connected, and in no trouble.", []string{"upstream"}, nil)
	for name, h := range s.Upstreams {
		if h.Connected || !h.Since.IsZero() { // One with no handshake has not been tried until its first call.
			out <- prometheus.MustNewConstMetric(up, prometheus.GaugeValue, flag(h.Connected && !h.Troubled), name)
		}
	}
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
