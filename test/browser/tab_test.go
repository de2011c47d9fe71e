package browser_test

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

type screen struct {
	name          string
	width, height int64
}

var (
	desktop = screen{"desktop", 1280, 1024}
	phone   = screen{"phone", 375, 667}
)

// tab is one person's browser, with cookies of its own. Any error in its console,
// which is also where a breach of the content security policy shows, fails the test.
type tab struct {
	t    *testing.T
	ctx  context.Context
	site string

	mu      sync.Mutex
	errors  []string
	refused string // the one address that may answer with an error
}

func newTab(t *testing.T, site string) *tab {
	t.Helper()
	b := &tab{t: t, site: site}
	ctx, cancel := chromedp.NewContext(browser(t), chromedp.WithNewBrowserContext(), chromedp.WithListener(b.hear))
	b.ctx = ctx
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.report)
	b.resize(desktop)
	return b
}

func (b *tab) hear(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *log.EventEntryAdded:
		expected := e.Entry.Source == "network" && e.Entry.URL == b.refused
		if (e.Entry.Level == "error" || e.Entry.Source == "security") && !expected {
			b.errors = append(b.errors, e.Entry.URL+": "+e.Entry.Text)
		}
	case *runtime.EventExceptionThrown:
		b.errors = append(b.errors, fmt.Sprintf("%s: %s %+v", e.ExceptionDetails.URL, e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" {
			text, _ := json.Marshal(e.Args)
			b.errors = append(b.errors, string(text))
		}
	}
}

// expectRefusal lets a path answer with an error status.
func (b *tab) expectRefusal(path string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refused = b.site + path
}

func (b *tab) report() {
	if text, err := try(b, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText.slice(0, 2000)`)); err == nil && b.t.Failed() {
		b.t.Logf("the tab was last at %s", text)
	}
	for _, text := range b.takeErrors() {
		b.t.Errorf("the browser's console has an error: %s", text)
	}
}

func (b *tab) takeErrors() (taken []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken, b.errors = b.errors, nil
	return taken
}

func try[T any](b *tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	value, err := try(b, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

func command[P, R any](b *tab, c cdp.Command[P, R], params P) R {
	b.t.Helper()
	return run(b, func(ctx context.Context, _ *chromedp.Target) (R, error) { return chromedp.Call(ctx, c, params) })
}

// script calls a JavaScript function through the debugger, which the page's policy does not govern.
func script[T any](function string, args ...any) chromedp.Action[T] {
	list, _ := json.Marshal(append([]any{}, args...)) // They are strings and numbers.
	return chromedp.Evaluate[T](fmt.Sprintf("(%s)(...%s)", function, list), chromedp.EvalAwaitPromise)
}

// await waits until a function returns true. It fails while a page is being replaced, and is tried again.
func (b *tab) await(what, function string, args ...any) {
	b.t.Helper()
	runtimetest.Eventually(b.t, what, func() bool {
		done, err := try(b, script[bool](function, args...))
		return err == nil && done
	})
}

func (b *tab) resize(s screen) {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(s.width, s.height))
}

func (b *tab) open(path string) {
	b.t.Helper()
	run(b, chromedp.Navigate(b.site+path))
}

func (b *tab) sees(text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("the page shows %q", text), `text => document.body.innerText.includes(text)`, text)
}

// controls finds what a person could press, by its words.
const controls = `words => [...document.querySelectorAll("button, a, summary")].filter(e =>
	e.checkVisibility() && !e.disabled && e.textContent.trim().replace(/\s+/g, " ") === words)`

func (b *tab) offers(words string) bool {
	b.t.Helper()
	return run(b, script[bool](`words => (`+controls+`)(words).length > 0`, words))
}

// click presses with the mouse, so a control that something covers cannot be pressed.
func (b *tab) click(words string) {
	b.t.Helper()
	var at []float64
	runtimetest.Eventually(b.t, fmt.Sprintf("%q can be pressed", words), func() bool {
		at, _ = try(b, script[[]float64](`async words => {
			const [control] = (`+controls+`)(words);
			control.scrollIntoView({block: "center", behavior: "instant"});
			await new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)));
			const box = control.getClientRects()[0], at = [box.x + box.width / 2, box.y + box.height / 2];
			return control.contains(document.elementFromPoint(...at)) ? at : [];
		}`, words))
		return len(at) == 2
	})
	run(b, chromedp.MouseClickXY(at[0], at[1]))
}

// submit clicks, and waits for the next page.
func (b *tab) submit(words string) {
	b.t.Helper()
	run(b, script[bool](`() => window.left = true`))
	b.click(words)
	b.await(fmt.Sprintf("%q leads to a page", words), `() => !window.left && document.readyState === "complete"`)
}

// fill types over the first visible field that a selector matches.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.await(selector+" can be typed in", `selector => {
		const field = [...document.querySelectorAll(selector)].find(e => e.checkVisibility());
		field.focus();
		field.select();
		return document.activeElement === field;
	}`, selector)
	run(b, chromedp.KeyEvent(text))
}
