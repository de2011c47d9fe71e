package console

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"
)

// Each templates/NAME.html is a page, which defines "main". Files whose names
// begin with "part_" hold the layout and what pages share.
//
//go:embed templates
var templateFiles embed.FS

var templates = sync.OnceValue(func() map[string]func() (*template.Template, error) {
	names, _ := fs.Glob(templateFiles, "templates/*.html") // The pattern is well formed.
	pages := map[string]func() (*template.Template, error){}
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = sync.OnceValues(func() (*template.Template, error) {
			return template.New("").Funcs(functions).Funcs(oversightFunctions).ParseFS(templateFiles, "templates/part_*.html", name)
		})
	}
	return pages
})

// page is what a template is given.
type page struct {
	Title string
	Data  any
	Now   time.Time // in the policy's time zone
	CSRF  string
	Name  string // of whoever is signed in
	Role  string
	Nav   []navLink
}

type navLink struct {
	Label, Path string
	Current     bool
}

// render draws templates/NAME.html in the layout, with data as .Data.
func (r *request) render(name, title string, data any) error {
	return r.renderStatus(http.StatusOK, name, title, data)
}

func (r *request) renderStatus(status int, name, title string, data any) error {
	return draw(r.w, status, name, "layout", r.page(title, data))
}

func (r *request) page(title string, data any) page {
	p := page{Title: title, Data: data, Now: r.console.insight.Now()}
	if r.session == nil {
		return p
	}
	p.CSRF, p.Name, p.Role = r.session.CSRF, r.session.Name, string(r.reader().Role)
	for _, route := range r.console.table {
		if at := route.path(); route.nav != "" && route.needs.metBy(r.session) && (route.when == nil || route.when()) {
			p.Nav = append(p.Nav, navLink{route.nav, at, r.URL.Path == at || strings.HasPrefix(r.URL.Path, at+"/")})
		}
	}
	return p
}

// draw writes nothing unless the whole of a page's part was rendered.
func draw(w http.ResponseWriter, status int, name, part string, data any) error {
	parsed := templates()[name]
	if parsed == nil {
		return fmt.Errorf("there is no page %q", name)
	}
	t, err := parsed()
	if err != nil {
		return fmt.Errorf("reading the page %s: %w", name, err)
	}
	var out bytes.Buffer
	if err := t.ExecuteTemplate(&out, part, data); err != nil {
		return fmt.Errorf("drawing the page %s: %w", name, err)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = out.WriteTo(w) // The browser may have gone.
	return nil
}
