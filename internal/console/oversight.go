package console

import (
	"io"
	"net/http"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/insight"
)

// oversightRoutes are the pages that look across decisions, in the order of the navigation.
func (c *Console) oversightRoutes() []route {
	return []route{
		{pattern: "GET /decisions", needs: signedIn, handle: c.listDecisions, nav: "Decisions"},
		{pattern: "GET /decisions.csv", needs: signedIn, handle: c.exportDecisions},
		{pattern: "GET /overview", needs: overseer, handle: c.showOverview, nav: "Overview"},
		{pattern: "GET /usage", needs: signedIn, handle: c.showUsage, nav: "Usage"},
		{pattern: "GET /usage.csv", needs: signedIn, handle: c.exportUsage},
		{pattern: "GET /agents", needs: signedIn, handle: c.showAgents, nav: "Agents"},
		{pattern: "POST /agents/halt", needs: signedIn, handle: c.haltAgent},
		{pattern: "POST /agents/halt-all", needs: admin, handle: c.haltAll},
		{pattern: "POST /agents/resume", needs: signedIn, handle: c.resumeHalt},
		{pattern: "POST /agents/revoke", needs: signedIn, handle: c.revokeDelegation},
		{pattern: "GET /policy", needs: overseer, handle: c.showPolicy, nav: "Policy"},
		{pattern: "GET /policy/versions", needs: overseer, handle: c.showVersions},
		{pattern: "GET /policy/playground", needs: overseer, handle: c.showPlayground},
		{pattern: "POST /policy/playground", needs: overseer, handle: c.showPlayground},
		{pattern: "GET /policy/what-if", needs: overseer, handle: c.showWhatIf},
		{pattern: "POST /policy/what-if", needs: overseer, handle: c.showWhatIf},
		{pattern: "GET /upstreams", needs: overseer, handle: c.showUpstreams, nav: "Upstreams"},
		{pattern: "POST /upstreams/accept", needs: admin, handle: c.acceptTool},
		{pattern: "GET /sites", needs: overseer, handle: c.showSites, nav: "Sites", when: c.hasSites},
		{pattern: "GET /sites/export", needs: overseer, handle: c.exportSite},
		{pattern: "GET /ledger", needs: overseer, handle: c.showLedger, nav: "Ledger"},
		{pattern: "GET /ledger/export", needs: overseer, handle: c.exportLedger},
		{pattern: "POST /ledger/verify", needs: overseer, handle: c.verifyLedger},
	}
}

// oversightFunctions are the template functions that only those pages use.
var oversightFunctions = map[string]any{
	"verdict":       verdictLabel,
	"covers":        insight.Covers,
	"boundaryTerms": boundaryTerms,
	"boundFigure":   boundFigure,
	"boundSource":   boundSource,
	"percent":       func(share float64) int { return int(min(share, 99)*100 + 1e-9) },
	"digest": func(digest string) string {
		return strings.TrimSuffix(call.Shorten(strings.TrimPrefix(digest, "sha256:"), 12), "…")
	},
	"spaced": strings.NewReplacer("_", " ").Replace,
}

// verdictLabel labels a verdict, and keeps what follows it, as in "ask manager".
func verdictLabel(text string) Label {
	verdict, _, _ := strings.Cut(text, " ")
	label := verdictLabels[verdict]
	label.Text += text[len(verdict):]
	return label
}

// download streams a file. An error before its first byte gets an error page, and a
// later one breaks the connection, so that part of a file never passes for the whole.
func (r *request) download(name, contentType string, write func(io.Writer) error) error {
	file := &attachment{w: r.w, name: name, contentType: contentType}
	err := write(file)
	if err == nil || !file.begun {
		return err
	}
	if r.Context().Err() == nil {
		r.console.log.Error("a download failed", "route", r.Pattern, "error", err)
	}
	panic(http.ErrAbortHandler)
}

type attachment struct {
	w                 http.ResponseWriter
	name, contentType string
	begun             bool
}

func (a *attachment) Write(p []byte) (int, error) {
	if !a.begun {
		a.begun = true
		a.w.Header().Set("Content-Type", a.contentType)
		a.w.Header().Set("Content-Disposition", `attachment; filename="`+a.name+`"`)
	}
	return a.w.Write(p)
}
