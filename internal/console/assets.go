package console

import (
	"embed"
	"io/fs"
	"sync"
)

//go:embed static styles
var assetFiles embed.FS

// stylesheet is the files in styles, joined in the order of their names.
var stylesheet = sync.OnceValues(func() ([]byte, error) {
	names, err := fs.Glob(assetFiles, "styles/*.css")
	var sheet []byte
	for _, name := range names {
		part, err := assetFiles.ReadFile(name)
		if err != nil {
			return nil, err
		}
		sheet = append(sheet, part...)
	}
	return sheet, err
})

func assetRoutes() []route {
	file := func(name string) func() ([]byte, error) {
		return func() ([]byte, error) { return assetFiles.ReadFile("static/" + name) }
	}
	return []route{
		{pattern: "GET /static/console.css", needs: public, handle: asset("text/css; charset=utf-8", stylesheet)},
		{pattern: "GET /static/console.js", needs: public, handle: asset("text/javascript; charset=utf-8", file("console.js"))},
		{pattern: "GET /static/icon.svg", needs: public, handle: asset("image/svg+xml", file("icon.svg"))},
	}
}

func asset(contentType string, read func() ([]byte, error)) func(*request) error {
	return func(r *request) error {
		data, err := read()
		if err != nil {
			return err
		}
		r.w.Header().Set("Content-Type", contentType)
		_, _ = r.w.Write(data) // The browser may have gone.
		return nil
	}
}
