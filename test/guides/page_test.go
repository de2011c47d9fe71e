// Package guides_test follows each page of docs/guides as its reader would.
//
// A page is read as steps:
//
//   - In a console block, "$ " starts a command, which goes on after a backslash or
//     through a here-document. What follows is its output. It must exit 0, unless
//     the next command is `echo $?`.
//   - An sh block is one command, whose output is not checked.
//   - Any other block is a file, if the paragraph before it ends with "`NAME`:". It
//     is appended if that paragraph's last sentence starts with "Add", and a diff
//     block is applied. NAME is relative to the shell's folder, or starts with "~/".
//   - A block after the line "<!-- not run -->" is left out.
package guides_test

import (
	"regexp"
	"strings"
)

// step is a command with its output, or a file with its text.
type step struct {
	line    int
	command string
	output  string
	checked bool // whether the page shows the output
	mayFail bool

	file, text   string
	diff, append bool
}

var (
	block    = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	fileName = regexp.MustCompile("`([^`\\s]*[./][^`\\s]*)`:$")
	adds     = regexp.MustCompile(`(^|\. )Add ([^.]|\.\S)*$`)
	hereDoc  = regexp.MustCompile(`<<-?\s*['"]?(\w+)`)
)

func parse(page string) (steps []step) {
	for _, at := range block.FindAllStringSubmatchIndex(page, -1) {
		language, text := page[at[2]:at[3]], page[at[4]:at[5]]
		line := strings.Count(page[:at[4]], "\n") + 1
		paragraphs := strings.Split(strings.TrimSpace(page[:at[0]]), "\n\n")
		lead := paragraphs[len(paragraphs)-1]
		switch name := fileName.FindStringSubmatch(lead); {
		case strings.HasSuffix(lead, "<!-- not run -->"):
		case language == "console":
			steps = append(steps, commands(text, line)...)
		case language == "sh":
			steps = append(steps, step{line: line, command: strings.TrimSpace(text)})
		case name != nil:
			steps = append(steps, step{line: line, file: name[1], text: text, diff: language == "diff", append: adds.MatchString(lead)})
		}
	}
	for i := 1; i < len(steps); i++ {
		steps[i-1].mayFail = steps[i].command == "echo $?"
	}
	return steps
}

func commands(text string, first int) (steps []step) {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i := 0; i < len(lines); i++ {
		command, ok := strings.CutPrefix(lines[i], "$ ")
		if !ok && len(steps) > 0 {
			steps[len(steps)-1].output += lines[i] + "\n"
			continue
		}
		s := step{line: first + i, command: command, checked: true}
		for ; i+1 < len(lines) && unfinished(s.command); i++ {
			s.command += "\n" + lines[i+1]
		}
		steps = append(steps, s)
	}
	return steps
}

func unfinished(command string) bool {
	if m := hereDoc.FindStringSubmatch(command); m != nil {
		return !strings.HasSuffix(command, "\n"+m[1])
	}
	return strings.HasSuffix(command, `\`)
}

// sides returns the text before and after a diff of one hunk.
func sides(diff string) (before, after string) {
	for line := range strings.Lines(diff) {
		rest := line
		if line != "\n" {
			rest = line[1:]
		}
		if line[0] != '+' {
			before += rest
		}
		if line[0] != '-' {
			after += rest
		}
	}
	return before, after
}
