package insight

import (
	"fmt"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

var siteSteps = map[record.SiteStep]string{
	record.SiteTook:    "The site %s has taken a lease.",
	record.SiteClosing: "The site %s was told to close.",
	record.SiteClosed:  "The site %s closed its lease.",
	record.SiteForced:  "The site %s was closed by force.",
	record.SiteLost:    "The site %s has lost records, so its shares count as spent.",
	record.SiteFault:   "The ledger of the site %s is at fault.",
}

// tellSite puts a record about a site in words.
func tellSite(r record.Record) (summary string, details []string) {
	switch terms := r.Terms.(type) {
	case *record.Leasing:
		lease := terms.Lease
		if summary = "The site " + lease.Site + " was granted a lease."; terms.Taken {
			summary = "This site took a lease."
		}
		details = []string{lease.ID + ", until " + lease.Expires.UTC().Format(time.RFC3339)}
		for _, s := range lease.Shares {
			details = append(details, strings.TrimSpace(fmt.Sprintf("share of %s: %s %s", s.Limit, s.Amount, s.Currency)))
		}
	case *record.Site:
		if summary = fmt.Sprintf(siteSteps[terms.Step], terms.Site); terms.Fault != "" {
			details = []string{terms.Fault}
		}
	case *record.Upload:
		summary = fmt.Sprintf("The records %d to %d of the site %s matched its checkpoint.", terms.From, terms.Copy.Size-1, terms.Site)
	case *record.Copy:
		leaf, _ := ledger.ParseLeaf([]byte(terms.Leaf)) // One of a newer format is told without its kind.
		summary = fmt.Sprintf("A copy of record %d of a site's ledger.", leaf.Index)
		details = []string{strings.Join(strings.Fields(strings.Join([]string{string(leaf.Kind), leaf.Agent, leaf.Action, leaf.Verdict, leaf.Outcome}, " ")), " "), "ledger: " + terms.Ledger}
	}
	return summary, details
}
