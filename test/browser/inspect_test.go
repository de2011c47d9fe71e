package browser_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

// inspector is a tab that has axe-core in every page.
type inspector struct {
	*tab
	prefix string // of its screenshots' names
}

func newInspector(t *testing.T, site, prefix string) inspector {
	t.Helper()
	axe, err := os.ReadFile(filepath.Join(needs.Root(t), "test", "node", "node_modules", "axe-core", "axe.min.js"))
	if err != nil {
		needs.Missing(t, "axe-core is not installed; run npm ci in test/node")
	}
	b := newTab(t, site)
	command(b, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: string(axe)})
	return inspector{b, prefix}
}

// findFaults returns what is wrong with the page as it is drawn now. Without preload,
// axe fetches nothing, and so cannot itself breach the content security policy.
const findFaults = `async coloursOnly => {
	await Promise.allSettled(document.getAnimations().map(a => a.finish()));
	const options = {preload: false, resultTypes: ["violations"]};
	if (coloursOnly) options.runOnly = ["color-contrast", "link-in-text-block"];
	const faults = (await axe.run(document, options)).violations
		.filter(v => v.impact === "serious" || v.impact === "critical")
		.map(v => v.id + ", " + v.nodes.length + " times, first at " + v.nodes[0].html.slice(0, 160) + ": " + v.nodes[0].failureSummary);
	const {scrollWidth, clientWidth} = document.documentElement;
	if (scrollWidth > clientWidth) faults.push("it scrolls sideways, by " + (scrollWidth - clientWidth) + " px");
	return faults;
}`

// inspect checks the page that is open, on both screens and in both schemes.
func (b inspector) inspect(name string) {
	b.t.Helper()
	for _, s := range []screen{phone, desktop} {
		b.resize(s)
		for _, scheme := range []string{"dark", "light"} {
			command(b.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})
			shown := b.prefix + "-" + name + "-" + s.name + "-" + scheme
			// The dark scheme changes only colours.
			for _, fault := range run(b.tab, script[[]string](findFaults, scheme == "dark")) {
				b.t.Errorf("%s: %s", shown, fault)
			}
			b.photograph(shown)
		}
	}
}

func (b inspector) photograph(name string) {
	b.t.Helper()
	folder := os.Getenv("RUNTIMEOS_SCREENSHOTS")
	if folder == "" {
		return
	}
	run(b.tab, script[bool](`() => (scrollTo({top: 0, behavior: "instant"}), true)`))
	if err := os.MkdirAll(folder, 0o750); err != nil {
		b.t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(folder, name+".png"), run(b.tab, chromedp.FullScreenshot(100)), 0o600); err != nil {
		b.t.Fatal(err)
	}
}

// TestPlantedFaultsAreFound shows that a clean inspection means something, and that the policy is on.
func TestPlantedFaultsAreFound(t *testing.T) {
	b := newInspector(t, identity.BrowserURL(newDesk(t).URL), "")
	b.open("/")
	ran := run(b.tab, script[bool](`() => {
		const add = (tag, text) => document.body.appendChild(Object.assign(document.createElement(tag), {textContent: text}));
		add("button", "");
		Object.assign(add("p", "Faint and wide").style, {color: "#ddd", background: "#fff", width: "3000px"});
		add("script", "window.ran = true");
		setTimeout(() => { throw new Error("planted"); });
		return "ran" in window;
	}`))
	if ran {
		t.Error("an inline script ran")
	}
	faults := strings.Join(run(b.tab, script[[]string](findFaults, false)), "\n")
	for _, want := range []string{"button-name", "color-contrast", "scrolls sideways"} {
		if !strings.Contains(faults, want) {
			t.Errorf("%s is not among the faults: %s", want, faults)
		}
	}
	var heard string
	runtimetest.Eventually(t, "the console has the breach and the exception", func() bool {
		heard += strings.Join(b.takeErrors(), "\n")
		return strings.Contains(heard, "Content Security Policy") && strings.Contains(heard, "planted")
	})
}
