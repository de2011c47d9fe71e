package documents

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/document"
)

const (
	chunkSize = 1200 // bytes
	maxFile   = 16 << 20
	maxBody   = 256 << 20
)

// binary lists the kinds of file that may pass for text, and are not.
var binary = []string{".pdf", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".zip", ".gz", ".doc", ".docx", ".xls", ".xlsx", ".pptx"}

// read cuts every file into chunks. Hidden files are passed over, and no link leads out of the folder.
func (x *Index) read(path string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return fmt.Errorf("reading documents: %w", err)
	}
	start := "."
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		path, start = filepath.Dir(path), filepath.Base(path)
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return fmt.Errorf("reading documents: %w", err)
	}
	defer func() { _ = root.Close() }()
	total := 0
	return fs.WalkDir(root.FS(), start, func(name string, entry fs.DirEntry, err error) error {
		switch hidden := err == nil && name != start && strings.HasPrefix(entry.Name(), "."); {
		case err != nil:
			return fmt.Errorf("reading the documents in %s: %w", path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden, entry.IsDir():
			return nil
		}
		text, why := readText(root, name)
		if why != "" {
			x.Skipped = append(x.Skipped, name+" "+why)
			return nil
		}
		if total += len(text); total > maxBody {
			return fmt.Errorf("%s holds more than 256 MiB of text; search it with a tool in place of a path", path)
		}
		x.Files++
		if x.plain {
			x.chunks = append(x.chunks, fixed(name, text)...)
		} else {
			x.chunks = append(x.chunks, structured(name, text)...)
		}
		return nil
	})
}

func readText(root *os.Root, name string) (text, why string) {
	switch info, err := root.Stat(name); {
	case err != nil:
		return "", "cannot be read: " + err.Error()
	case !info.Mode().IsRegular(), slices.Contains(binary, strings.ToLower(filepath.Ext(name))):
		return "", "is not text"
	case info.Size() > maxFile:
		return "", "is over 16 MiB"
	}
	data, err := root.ReadFile(name)
	if err != nil {
		return "", "cannot be read: " + err.Error()
	}
	if text, err = document.Text(data); err != nil || strings.ContainsRune(text, 0) {
		return "", "is not text"
	}
	return text, ""
}

// cut returns where the first chunk of a text ends: at white space, if there is any.
func cut(text string) int {
	if len(text) <= chunkSize {
		return len(text)
	}
	if at := strings.LastIndexAny(text[:chunkSize], " \t\n"); at > chunkSize/2 {
		return at + 1
	}
	at := chunkSize
	for !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

func fixed(file, text string) (chunks []Hit) {
	for line := 1; text != ""; {
		piece := text[:cut(text)]
		if trimmed := strings.TrimSpace(piece); trimmed != "" {
			chunks = append(chunks, Hit{File: file, Line: line, Text: trimmed})
		}
		line, text = line+strings.Count(piece, "\n"), text[len(piece):]
	}
	return chunks
}

// chunker cuts at headings and between paragraphs, and repeats a table's header in each of its chunks.
type chunker struct {
	file     string
	chunks   []Hit
	headings [6]string
	header   string
	text     string
	line     int
}

func structured(file, text string) []Hit {
	c := &chunker{file: file}
	ext := strings.ToLower(filepath.Ext(file))
	sheet, markdown := ext == ".csv" || ext == ".tsv", ext == ".md" || ext == ".markdown" || ext == ".mdx" || ext == ".txt"
	fenced := false
	for i, line := range strings.Split(text, "\n") {
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(trimmed, "```") {
			fenced = !fenced
		}
		level := len(trimmed) - len(strings.TrimLeft(trimmed, "#"))
		row := sheet && strings.ContainsAny(strings.Trim(trimmed, ",;\t"), ",;\t|") || !sheet && strings.HasPrefix(trimmed, "|")
		switch {
		case markdown && !fenced && level >= 1 && level <= 6 && strings.IndexAny(trimmed[level:], " \t\u00a0") == 0:
			c.flush()
			clear(c.headings[level-1:])
			c.headings[level-1], c.header = trimmed[level:], ""
		case trimmed == "" && len(c.text) > chunkSize/2, len(c.text)+len(line) > chunkSize:
			c.flush()
		}
		if !row && !sheet {
			c.header = ""
		}
		c.add(line, i+1)
		if row && c.header == "" && len(line) < chunkSize/2 {
			c.header = line
		}
	}
	c.flush()
	return c.chunks
}

func (c *chunker) add(line string, number int) {
	for more := true; more; {
		at := cut(line)
		if c.text == "" && strings.TrimSpace(line) == "" {
			return
		}
		if c.text == "" {
			if c.line = number; c.header != "" {
				c.text = c.header + "\n"
			}
		}
		c.text, line = c.text+line[:at]+"\n", line[at:]
		if more = line != ""; more {
			c.flush()
		}
	}
}

func (c *chunker) flush() {
	if text := strings.TrimSpace(c.text); text != "" {
		var trail []string
		for _, heading := range c.headings {
			if heading = strings.TrimSpace(heading); heading != "" {
				trail = append(trail, heading)
			}
		}
		c.chunks = append(c.chunks, Hit{File: c.file, Line: c.line, Heading: strings.Join(trail, " > "), Text: text})
	}
	c.text = ""
}
