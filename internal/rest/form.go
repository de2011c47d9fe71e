package rest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/textproto"
	"slices"
	"strings"
	"unicode"

	"github.com/runtime-os/runtimeos/internal/call"
)

// The members of a file in a multipart body.
const (
	fileName = "filename"
	fileType = "content_type"
	fileData = "base64"
)

// field returns how one member of a form is written.
func (b *body) field(name string) *param {
	encoding := asObject(b.encodings[name])
	p := styled(inQuery, name, encoding)
	p.arg, p.shape = argBody+"."+call.Shorten(name, 60), b.shape.member(name)
	structured := p.shape.may("object") || p.shape.item().may("object")
	switch {
	case encoding["style"] != nil && !p.spreads():
	case isJSON(mediaType(asText(encoding["contentType"]))), structured && b.kind == multipartBody:
		p.json = true
	case structured, p.shape == nil:
		p.style = "deepObject"
	}
	return p
}

// members returns a form's fields in order, and refuses a name that a server would
// read as another field or as a method.
func (b *body) members(v any) ([]string, error) {
	members, ok := v.(object)
	if !ok {
		return nil, errors.New(`"body" is sent as a form, so it must be an object`)
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		odd := strings.ContainsFunc(name, func(r rune) bool { return strings.ContainsRune(`[]"\ `, r) || unicode.IsControl(r) })
		if name == "" || odd && b.shape.declared(name) == nil || slices.Contains(methodFields, strings.ToLower(name)) {
			return nil, fmt.Errorf("the form cannot have a field %q, which a server may read as something else", call.Shorten(name, 60))
		}
		if members[name] != nil {
			names = append(names, name)
		}
	}
	return names, nil
}

func (b *body) formPairs(v any) ([]pair, error) {
	names, err := b.members(v)
	var pairs []pair
	for _, name := range names {
		more, err := b.field(name).pairs(asObject(v)[name])
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, more...)
	}
	return pairs, err
}

func (b *body) formValue(pairs []pair) object {
	fields := gather(pairs, func(name, root string) bool {
		return b.shape.declared(name) == nil && b.field(root).style == "deepObject"
	})
	members := object{}
	for name, t := range fields {
		members[name] = b.field(name).fromTree(t)
	}
	return members
}

// takesFiles reports whether a field is a file, and whether it is a list of them.
func (b *body) takesFiles(name string) (file, list bool) {
	s := b.shape.member(name)
	list = s.item().find((*shape).isFile) != nil
	return list || s.find((*shape).isFile) != nil, list
}

// writeParts puts files last, since some servers stop reading fields at the first file.
func (b *body) writeParts(v any) ([]byte, string, error) {
	names, err := b.members(v)
	if err != nil {
		return nil, "", err
	}
	var out bytes.Buffer
	w := multipart.NewWriter(&out)
	write := func(disposition, contentType string, data []byte) {
		header := textproto.MIMEHeader{"Content-Disposition": {disposition}}
		if contentType != "" {
			header.Set("Content-Type", contentType)
		}
		part, _ := w.CreatePart(header) // A buffer takes every write.
		_, _ = part.Write(data)
	}
	var uploads []string
	for _, name := range names {
		if file, _ := b.takesFiles(name); file {
			uploads = append(uploads, name)
			continue
		}
		p, contentType := b.field(name), ""
		if p.json {
			contentType = typeJSON
		}
		pairs, err := p.pairs(asObject(v)[name])
		if err != nil {
			return nil, "", err
		}
		for _, field := range pairs {
			if strings.ContainsFunc(field.name, unquotable) {
				return nil, "", fmt.Errorf("a key in %q holds a quote, a backslash or a control character", p.arg)
			}
			write(`form-data; name="`+field.name+`"`, contentType, []byte(field.value))
		}
	}
	for _, name := range uploads {
		files := []any{asObject(v)[name]}
		if _, list := b.takesFiles(name); list && asList(files[0]) != nil {
			files = asList(files[0])
		}
		for _, item := range files {
			file := asObject(item)
			data, err := base64.StdEncoding.DecodeString(asText(file[fileData]))
			filename := cmp.Or(asText(file[fileName]), name)
			if err != nil || !isText(file[fileData]) || strings.ContainsFunc(filename, unquotable) || strings.Contains(filename, "/") {
				return nil, "", fmt.Errorf("%q takes a file: an object with its bytes in %q, and a %q with no slash or quote", argBody+"."+name, fileData, fileName)
			}
			write(multipart.FileContentDisposition(name, filename), cmp.Or(mediaType(asText(file[fileType])), typeBinary), data)
		}
	}
	err = w.Close()
	return out.Bytes(), w.FormDataContentType(), err
}

func unquotable(r rune) bool { return r == '"' || r == '\\' || unicode.IsControl(r) }

func (b *body) readParts(contentType string, data []byte) (object, error) {
	_, params, _ := mime.ParseMediaType(contentType) // With no boundary, the first part fails.
	r := multipart.NewReader(bytes.NewReader(data), params["boundary"])
	var pairs []pair
	uploads := map[string][]any{}
	for range maxPairs {
		part, err := r.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a body that was cut short.
			members := b.formValue(pairs)
			for name, files := range uploads {
				if _, list := b.takesFiles(name); list || len(files) > 1 {
					members[name] = files
				} else {
					members[name] = files[0]
				}
			}
			return members, nil
		} else if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		name := part.FormName()
		if file, _ := b.takesFiles(name); !file {
			pairs = append(pairs, pair{name, string(content)})
			continue
		}
		uploads[name] = append(uploads[name], object{
			fileName: part.FileName(), fileType: part.Header.Get("Content-Type"), fileData: base64.StdEncoding.EncodeToString(content),
		})
	}
	return nil, fmt.Errorf("it has more than %d parts", maxPairs)
}
