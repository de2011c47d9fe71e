package document

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

const oddSpaceMessage = "a no-break or wide space follows the colon, as in text pasted from a page; use a plain space"

var (
	tooDeep       = fmt.Sprintf("this is nested more than %d deep; flatten it", call.MaxDepth)
	conflictMark  = lazy.Regexp(`(?m)^<<<<<<< `)
	oddSpace      = lazy.Regexp(`(?m)^ *(?:- +)*(?:[\pL\pN_./@*-]+|"[^"\n]*"|'[^'\n]*'):([\x{a0}\x{202f}\x{3000}])`)
	unquotedValue = lazy.Regexp(`^\s*(?:- +)?[\w.-]+: +(\S.*)$`)
)

// Parse reads one YAML or JSON document. Its error is Problems, for a file whose
// structure cannot be read. Lesser mistakes, such as a repeated key, are recorded
// with those that the getters find, so the caller must end by checking Err.
// An empty file is a Null node.
func Parse(name string, data []byte) (*Node, error) {
	if err := checkSize(data); err != nil {
		return nil, Problems{{Pos: Position{File: name}, Message: err.Error()}}
	}
	text, err := Text(data)
	if err != nil {
		return nil, Problems{{Pos: Position{File: name}, Message: err.Error()}}
	}
	b := &builder{file: newFile(name, text), anchors: map[string]*Node{}, budget: aliasBudget}
	body := b.parse()
	if b.broken {
		return nil, b.problems.Sorted()
	}
	root := b.node(body, nil, 0)
	if b.broken {
		return nil, b.problems.Sorted()
	}
	return root, nil
}

// parse returns the body of the file's one document.
func (b *builder) parse() (body ast.Node) {
	defer func() {
		// The parser is not ours, and a half-saved file must never end the server.
		if recover() != nil {
			b.refuse(0, "this is not valid YAML; check its brackets, quotes and indentation")
		}
	}()
	if at := conflictMark().FindStringIndex(b.text); at != nil {
		b.refuse(at[0], "this is the mark of a merge conflict; resolve it")
		return nil
	}
	tokens := tokenize(b.text)
	b.offsets = b.locate(tokens)
	if b.checkTokens(tokens); b.broken {
		return nil
	}
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		b.explain(err, tokens)
		return nil
	}
	for _, doc := range parsed.Docs {
		if doc.Body != nil && doc.Body.Type() != ast.DirectiveType {
			body = doc.Body
		}
	}
	return body
}

// checkTokens refuses what the parser would misread, explain badly or be slow on.
func (b *builder) checkTokens(tokens token.Tokens) {
	var flow, dashes, directive int
	var content, ended bool
	for i, tk := range tokens {
		at := b.offsets[tk]
		switch tk.Type {
		case token.CommentType:
			continue
		case token.DirectiveType:
			directive = b.line(at)
		case token.DocumentHeaderType, token.DocumentEndType:
			ended = content
			continue
		}
		if b.line(at) == directive {
			continue
		}
		if ended {
			b.refuse(at, `a second document starts here; remove the "---" or "..." above it, or move it to a file of its own`)
		}
		if flow == 0 && !inBlockScalar(tokens, i) {
			b.checkIndent(at)
		}
		content = true
		switch tk.Type {
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow--
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		case token.TagType:
			if tk.Value != "!!str" {
				b.refuse(at, "YAML reads a value that starts with ! as a tag; put the whole value in quotes")
			}
		case token.StringType:
			dashes = 0
		}
		if i > 0 && b.line(at) != b.line(b.offsets[tokens[i-1]]) {
			dashes = 0
		}
		if flow > call.MaxDepth || dashes > call.MaxDepth {
			b.refuse(at, tooDeep)
		}
		if b.broken {
			return
		}
	}
}

func inBlockScalar(tokens token.Tokens, i int) bool {
	if i > 1 && tokens[i-1].Type == token.CommentType {
		i--
	}
	return i > 0 && (tokens[i-1].Type == token.LiteralType || tokens[i-1].Type == token.FoldedType)
}

func (b *builder) checkIndent(at int) {
	indent := b.before(at)
	if strings.TrimLeft(indent, " \t") != "" {
		return
	}
	if tab := strings.IndexByte(indent, '\t'); tab >= 0 {
		b.refuse(at-len(indent)+tab, "this line is indented with a tab, which YAML does not allow; use spaces")
	} else if strings.HasPrefix(b.text[at:], "\u00a0") || strings.HasPrefix(b.text[at:], "\u3000") {
		b.refuse(at, "this line is indented with a no-break or wide space, as text pasted from a page may be; use plain spaces")
	}
}

// oddSpaceAfterKey finds a no-break or wide space after a key, up to a line. The parser
// takes it for text, and so stumbles only further on. In block or quoted text it is no mistake.
func (b *builder) oddSpaceAfterKey(tokens token.Tokens, line int) (at int, found bool) {
	i := 0
	for _, m := range oddSpace().FindAllStringSubmatchIndex(b.text, -1) {
		if at = m[2]; b.line(at) > line {
			break
		}
		for i+1 < len(tokens) && b.offsets[tokens[i+1]] < at {
			i++
		}
		quoted := tokens[i].Type == token.SingleQuoteType || tokens[i].Type == token.DoubleQuoteType
		if !inBlockScalar(tokens, i) && (!quoted || b.offsets[tokens[i]] >= m[0]) {
			return at, true
		}
	}
	return 0, false
}

// explain turns the parser's error into a cause and a fix.
func (b *builder) explain(err error, tokens token.Tokens) {
	at, cause := 0, err.Error()
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		at, cause = b.offset(syntax.GetToken()), syntax.GetMessage()
	}
	if space, found := b.oddSpaceAfterKey(tokens, b.line(at)+1); found {
		b.refuse(space, oddSpaceMessage)
		return
	}
	has := func(words string) bool { return strings.Contains(cause, words) }
	line := b.before(at) + b.text[at:b.lineEnd(at)]
	value := ""
	if m := unquotedValue().FindStringSubmatch(line); m != nil {
		value = m[1]
	}
	switch {
	case has("\t"), has("tab character"):
		cause = "this line is indented with a tab, which YAML does not allow; use spaces"
	case has("quoted text"), has("unexpected document separator"):
		cause = "this quote is never closed; add the closing quote"
	case has("escape"):
		cause = `inside double quotes a backslash starts an escape; write \\, or use single quotes`
	case has("alias"), strings.HasSuffix(b.before(at), "*"):
		cause = starMessage
	case strings.HasPrefix(value, "{{"):
		cause = bracesMessage
	case has("']'"):
		cause = `a list in [ ] is not closed, or lacks a comma; add the "]" or the ",", and put items that hold [ ] { } or : in quotes`
	case has("'}'"), has("flow map"):
		cause = `a map in { } is not closed, or lacks a comma; add the "}" or the ",", and put values that hold [ ] { } or : in quotes`
	case strings.HasPrefix(line, "```"):
		cause = "this is a Markdown fence; remove it, and the one at the end"
	case has("reserved character"):
		cause = "YAML does not let a value start with @ or `; put the whole value in quotes"
	case has("mapping value is not allowed") && strings.Contains(value+" ", ": "):
		cause = `YAML reads ": " inside this value as the start of another key; put the whole value in quotes`
	case strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'"):
		cause = "a quote ends before the value does, or is never closed; put the whole value in one pair of quotes, of the other kind than those inside it"
	case strings.HasPrefix(value, "[") || strings.HasPrefix(value, "{"):
		cause = "more follows the closing bracket; if this is an expression, put the whole value in quotes"
	case strings.Contains(line, ":\u00a0"):
		cause = oddSpaceMessage
	default:
		cause = fmt.Sprintf(`this is not valid YAML (%s); check the indentation here and on the next line, and that each key has ": " after it`, call.Shorten(cause, 80))
	}
	b.refuse(at, cause)
}
