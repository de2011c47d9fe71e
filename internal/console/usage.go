package console

import (
	"cmp"
	"io"
	"net/url"
	"slices"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

const usageRows = 100

var (
	usagePeriods = []searchChoice{{"24h", "Last 24 hours"}, {"7d", "Last 7 days"}, {"30d", "Last 30 days"}, {"month", "This month"}, {"last-month", "Last month"}, {"all", "All time"}}
	usageGroups  = []searchChoice{{"agent", "Agent"}, {"model", "Model"}, {"principal", "Principal"}, {"run", "Run"}, {"upstream", "Upstream"}, {"day", "Day (UTC)"}}
)

type usagePage struct {
	Periods, Groups []searchChoice
	Period, Group   searchChoice
	Export          string
	Total           usageRow
	Rows            []usageRow
	More            int
}

type usageRow struct {
	view.Usage
	Name  string
	Shown string // the cost, rounded
}

func (c *Console) showUsage(r *request) error {
	p, groups, err := c.usage(r)
	if err != nil {
		return err
	}
	total := view.TotalUsage(groups)
	p.Total, p.More = usageRow{Usage: total, Shown: dollars(total.Dollars())}, max(0, len(groups)-usageRows)
	for _, u := range groups[:len(groups)-p.More] {
		p.Rows = append(p.Rows, usageRow{u, insight.UsageNames(u, []string{p.Group.Value})[0], dollars(u.Dollars())})
	}
	return r.render("usage", "Usage", p)
}

func (c *Console) exportUsage(r *request) error {
	p, groups, err := c.usage(r)
	if err != nil {
		return err
	}
	return r.download("usage-"+c.insight.Now().Format(time.DateOnly)+".csv", "text/csv; charset=utf-8", func(w io.Writer) error {
		return insight.UsageCSV(w, []string{p.Group.Value}, groups)
	})
}

func (c *Console) usage(r *request) (usagePage, []view.Usage, error) {
	period := slices.IndexFunc(usagePeriods, func(o searchChoice) bool { return o.Value == cmp.Or(r.FormValue("period"), "30d") })
	group := slices.IndexFunc(usageGroups, func(o searchChoice) bool { return o.Value == cmp.Or(r.FormValue("by"), "agent") })
	if period < 0 || group < 0 {
		return usagePage{}, nil, invalid("This link names no period or grouping that the page has. Open Usage again.")
	}
	p := usagePage{Periods: usagePeriods, Groups: usageGroups, Period: usagePeriods[period], Group: usageGroups[group]}
	p.Export = "/usage.csv?" + url.Values{"period": {p.Period.Value}, "by": {p.Group.Value}}.Encode()
	now := c.insight.Now()
	month := time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, now.Location())
	q := lifecycle.UsageQuery{GroupBy: []string{p.Group.Value}, Since: map[string]time.Time{
		"24h": now.Add(-24 * time.Hour), "7d": now.AddDate(0, 0, -7), "30d": now.AddDate(0, 0, -30), "month": month, "last-month": month.AddDate(0, -1, 0),
	}[p.Period.Value]}
	if p.Period.Value == "last-month" {
		q.Until = month
	}
	groups, err := c.rt.Usage(r.Context(), r.reader(), q)
	return p, groups, err
}

// dollars rounds a cost up to four places, so that a column lines up and no cost shows as nothing.
func dollars(cost call.Decimal) string {
	rounding, rounded := apd.BaseContext.WithPrecision(20*call.MaxDigits), new(apd.Decimal)
	rounding.Rounding = apd.RoundCeiling
	if _, err := rounding.Quantize(rounded, cost.APD(), -4); err != nil {
		return prose.Grouped(cost.String())
	}
	if rounded.IsZero() && cost.Sign() > 0 { // Quantize drops what is far below its last place.
		rounded.SetFinite(1, -4)
	}
	return prose.Grouped(rounded.Text('f'))
}
