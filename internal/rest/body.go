package rest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
)

const (
	typeJSON   = "application/json"
	typeBinary = "application/octet-stream"
)

// bodyKind is ordered by preference.
type bodyKind int

const (
	jsonBody bodyKind = iota
	formBody
	multipartBody
	textBody
	binaryBody
)

// body is one media type that an operation takes.
type body struct {
	mediaType string // it may be a range, such as image/*
	kind      bodyKind
	shape     *shape
	encodings object
}

// mediaType returns a type in lower case without its parameters, or "" if it is none.
func mediaType(text string) string {
	name, _, _ := strings.Cut(text, ";")
	if name, _, err := mime.ParseMediaType(name); err == nil && strings.Contains(name, "/") {
		return name
	}
	return ""
}

func isJSON(name string) bool {
	return strings.HasSuffix(name, "/json") || strings.HasSuffix(name, "+json")
}

func kindOf(name string, s *shape) bodyKind {
	switch {
	case isJSON(name), name == "*/*" && (s.may("object") || s.may("array")):
		return jsonBody
	case name == "application/x-www-form-urlencoded":
		return formBody
	case name == "multipart/form-data":
		return multipartBody
	case s.isFile():
		return binaryBody
	case strings.HasPrefix(name, "text/"), strings.HasSuffix(name, "xml"), strings.HasSuffix(name, "yaml"), strings.HasSuffix(name, "ndjson"):
		return textBody
	}
	return binaryBody
}

// bodies keeps only the types that rules can read, if there are any. Otherwise a
// caller could choose the one that hides its fields.
func (l *loader) bodies(op *Operation, v any) error {
	o, err := l.files.follow(v)
	if err != nil {
		return err
	}
	for spelt, media := range asObject(o["content"]) {
		if name := mediaType(spelt); name != "" && (name == spelt || asObject(o["content"])[name] == nil) {
			s := l.shapes.of(asObject(media)["schema"])
			op.bodies = append(op.bodies, &body{mediaType: name, kind: kindOf(name, s), shape: s, encodings: asObject(asObject(media)["encoding"])})
		}
	}
	if len(op.bodies) == 0 {
		return nil
	}
	rank := func(b *body) int {
		return -slices.Index([]string{"text/plain", "application/merge-patch+json", typeJSON}, b.mediaType)
	}
	slices.SortFunc(op.bodies, func(a, b *body) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(rank(a), rank(b)), cmp.Compare(a.mediaType, b.mediaType))
	})
	best := op.bodies[0].kind
	op.bodies = slices.DeleteFunc(op.bodies, func(b *body) bool { return b.kind > max(best, multipartBody) })
	op.needsBody = o["required"] == true
	return nil
}

func (op *Operation) choosesType() bool {
	return len(op.bodies) > 1 || len(op.bodies) == 1 && op.bodies[0].kind >= textBody && strings.Contains(op.bodies[0].mediaType, "*")
}

// sentAs returns the type that is sent when the caller names none.
func (b *body) sentAs() string {
	switch {
	case !strings.Contains(b.mediaType, "*"):
		return b.mediaType
	case b.kind == jsonBody:
		return typeJSON
	case b.kind == textBody:
		return "text/plain"
	}
	return typeBinary
}

// bodyFor returns the body that takes a media type, or nil.
func (op *Operation) bodyFor(name string) *body {
	var ranged *body
	for _, b := range op.bodies {
		if b.sentAs() == name {
			return b
		}
		if family, ok := strings.CutSuffix(b.mediaType, "*"); ok && b.kind >= textBody && name != "" && (family == "*/" || strings.HasPrefix(name, family)) {
			ranged = b
		}
	}
	return ranged
}

func (op *Operation) unsupported() error {
	names := make([]string, len(op.bodies))
	for i, b := range op.bodies {
		names[i] = b.sentAs()
	}
	return fmt.Errorf("the body's type must be %s", strings.Join(names, " or "))
}

// writeBody returns the body that args give, and its Content-Type.
func (op *Operation) writeBody(args call.Args) (data []byte, contentType string, err error) {
	v, b := args.Fields()[argBody], op.bodies[0]
	contentType = b.sentAs()
	if chosen := args.Fields()[argType]; chosen != nil && op.choosesType() {
		contentType = mediaType(asText(chosen))
		if b = op.bodyFor(contentType); b == nil {
			return nil, "", op.unsupported()
		}
	}
	switch text, isText := v.(string); {
	case b.kind == jsonBody:
		// The raw text keeps the order of keys.
		var members map[string]json.RawMessage
		err = json.Unmarshal(args.Raw(), &members)
		return members[argBody], contentType, err
	case b.kind == formBody:
		pairs, err := b.formPairs(v)
		return []byte(joinPairs(pairs)), contentType, err
	case b.kind == multipartBody:
		return b.writeParts(v)
	case !isText:
		return nil, "", errors.New(`"body" must be a string`)
	case b.kind == textBody && strings.HasPrefix(contentType, "text/"):
		return []byte(text), contentType + "; charset=utf-8", nil
	case b.kind == textBody:
		return []byte(text), contentType, nil
	default:
		if data, err = base64.StdEncoding.DecodeString(text); err != nil {
			return nil, "", errors.New(`"body" must be the bytes in base64`)
		}
		return data, contentType, nil
	}
}

// readBody adds a request's body to args.
func (op *Operation) readBody(contentType string, data []byte, args object) (err error) {
	name := mediaType(contentType)
	b := op.bodyFor(name)
	// Many clients label JSON wrongly or not at all, as curl -d does.
	if b == nil && len(op.bodies) > 0 && (name == "" || op.bodies[0].kind != formBody && op.bodies[0].kind != multipartBody && !op.choosesType()) {
		b, name = op.bodies[0], op.bodies[0].sentAs()
	}
	switch {
	case len(op.bodies) == 0:
		if text := strings.TrimSpace(string(data)); text != "{}" && text != "null" {
			args[argBody] = strings.ToValidUTF8(call.Shorten(text, 1000), "\uFFFD") // This stops the call.
		}
		return nil
	case b == nil:
		return op.unsupported()
	case name != op.bodies[0].sentAs():
		args[argType] = name
	}
	switch b.kind {
	case jsonBody:
		_, err = call.Parse(data)
		args[argBody] = json.RawMessage(data)
	case formBody:
		var pairs []pair
		pairs, err = splitPairs(string(data))
		args[argBody] = b.formValue(pairs)
	case multipartBody:
		args[argBody], err = b.readParts(contentType, data)
	case textBody:
		args[argBody] = string(data)
	case binaryBody:
		args[argBody] = base64.StdEncoding.EncodeToString(data)
	}
	return err
}
