package console

import (
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/record"
)

// searchChoice is an option of a filter.
type searchChoice struct{ Value, Text string }

var (
	statusChoices = []searchChoice{
		{"pending", "Waiting"}, {"permitted", "Permitted"}, {"used", "Permit used"}, {"stopped", "Stopped"},
		{"rejected", "Rejected"}, {"expired", "Expired"}, {"cancelled", "Cancelled"},
	}
	outcomeChoices = []searchChoice{{"succeeded", "Succeeded"}, {"failed", "Failed"}, {"unknown", "Unknown"}, {"running", "Running"}}
	// foldedFilters are out of sight until one of them is used.
	foldedFilters = []string{"agent", "action", "target", "voter", "run", "since", "until"}
)

type searchPage struct {
	insight.Found
	Filter                url.Values
	Statuses, Outcomes    []searchChoice
	Unfolded              bool
	Export, Newest, Older string
	Refusal               string
}

func (c *Console) listDecisions(r *request) error {
	filter, cursor := searchFilter(r), r.FormValue("cursor")
	p := searchPage{
		Filter: filter, Statuses: statusChoices, Outcomes: outcomeChoices,
		Unfolded: slices.ContainsFunc(foldedFilters, filter.Has), Export: "/decisions.csv?" + filter.Encode(),
	}
	q, err := searchQuery(filter, cursor, c.insight.Now().Location())
	if err == nil {
		p.Found, err = c.insight.Search(r.Context(), r.reader(), q)
	}
	status := http.StatusOK
	if err != nil {
		var ok bool
		if p.Refusal, status, ok = refused(err); !ok {
			return err
		}
	}
	if cursor != "" {
		p.Newest = "/decisions?" + filter.Encode()
	}
	if p.Next != "" {
		p.Older = "/decisions?cursor=" + p.Next + "&" + filter.Encode()
	}
	return r.renderStatus(status, "decisions", "Decisions", p)
}

func (c *Console) exportDecisions(r *request) error {
	now := c.insight.Now()
	q, err := searchQuery(searchFilter(r), "", now.Location())
	if err != nil {
		return err
	}
	return r.download("decisions-"+now.Format(time.DateOnly)+".csv", "text/csv; charset=utf-8", func(w io.Writer) error {
		return c.insight.CSV(r.Context(), r.reader(), q, w)
	})
}

// searchFilter returns the filters that are set.
func searchFilter(r *request) url.Values {
	filter := url.Values{}
	for _, name := range append([]string{"q", "status", "outcome"}, foldedFilters...) {
		if value := strings.TrimSpace(r.FormValue(name)); value != "" {
			filter.Set(name, value)
		}
	}
	return filter
}

func searchQuery(v url.Values, cursor string, zone *time.Location) (q insight.Query, err error) {
	q = insight.Query{Text: v.Get("q"), Filter: lifecycle.Filter{
		Status: v.Get("status"), Outcome: v.Get("outcome"), Agent: v.Get("agent"), Action: v.Get("action"),
		Run: v.Get("run"), Target: v.Get("target"), Voter: v.Get("voter"), Paging: lifecycle.Paging{Cursor: cursor},
	}}
	for name, choices := range map[string][]searchChoice{"status": statusChoices, "outcome": outcomeChoices} {
		if v.Has(name) && !slices.ContainsFunc(choices, func(c searchChoice) bool { return c.Value == v.Get(name) }) {
			return q, invalid("There is no such " + name + ". Choose one from the list.")
		}
	}
	if _, ok := record.DecisionID.Index(cursor); cursor != "" && !ok {
		return q, invalid("This link to a later page is damaged. Start again from the newest.")
	}
	for name, day := range map[string]*time.Time{"since": &q.Since, "until": &q.Until} {
		if !v.Has(name) {
			continue
		}
		if *day, err = time.ParseInLocation(time.DateOnly, v.Get(name), zone); err != nil {
			return q, invalid("Give the first and the last day as dates, such as 2027-01-31.")
		}
	}
	if v.Has("until") {
		if q.Until.Before(q.Since) {
			return q, invalid("The last day is before the first. Swap them.")
		}
		q.Until = q.Until.AddDate(0, 0, 1)
	}
	return q, nil
}
