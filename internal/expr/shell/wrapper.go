package shell

import (
	"path"
	"slices"
	"strings"
)

// wrapper is a program that runs the rest of its arguments as a command.
// Its options are listed with spaces between them.
type wrapper struct {
	flags    string // options without a value
	valued   string // options with one
	script   string // options whose value is a shell line
	inert    string // options with which it runs nothing
	operands int    // arguments between the options and the command
	assigns  bool   // NAME=value may come before the command
	joins    bool   // the command is joined into a shell line
	appends  bool   // the command gets more arguments when it runs
	shell    bool   // with no command, it starts a shell
}

var wrappers = map[string]wrapper{
	"builtin": {},
	"busybox": {},
	"chroot":  {operands: 1, shell: true},
	"command": {flags: "-p", inert: "-v -V"},
	"doas":    {flags: "-n -s", valued: "-u -C", shell: true},
	"env": {
		flags: "- -i -0 -v --ignore-environment --null --debug", valued: "-u -C --unset --chdir",
		script: "-S --split-string", assigns: true,
	},
	"eval":   {joins: true},
	"exec":   {flags: "-c -l", valued: "-a"},
	"flock":  {flags: "-s -x -n -u -o -F --shared --exclusive --nonblock", valued: "-w -E --timeout", script: "-c --command", operands: 1},
	"ionice": {flags: "-t", valued: "-c -n --class --classdata"},
	"nice":   {flags: "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9", valued: "-n --adjustment"},
	"nohup":  {},
	"setsid": {flags: "-c -f -w --ctty --fork --wait"},
	"stdbuf": {valued: "-i -o -e --input --output --error"},
	"su":     {flags: "- -l -m -p --login", valued: "-s -g --shell", script: "-c --command", operands: 1, shell: true},
	"sudo": {
		flags:  "-A -b -E -H -i -k -n -P -S -s --preserve-env --login --shell --non-interactive --set-home",
		valued: "-u -g -C -D -p -T --user --group --chdir --prompt", inert: "-l -v -V -K", assigns: true, shell: true,
	},
	"time":    {flags: "-p -v -a -l --verbose --portability", valued: "-f -o --format --output"},
	"timeout": {flags: "-v --foreground --preserve-status --verbose", valued: "-s -k --signal --kill-after", operands: 1},
	"watch":   {flags: "-d -t -b -e -g -c -x -p", valued: "-n --interval", joins: true},
	"xargs": {
		flags:  "-0 -r -t -p -x -o --null --no-run-if-empty --verbose",
		valued: "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs", appends: true,
	},
}

var shells = []string{"sh", "bash", "zsh", "dash", "ksh", "ash", "mksh"}

// unwrap lists what a command runs in turn, and reports whether all of that is known.
func (l *lister) unwrap(argv []word, in scope) bool {
	name := path.Base(strings.ReplaceAll(strings.ToLower(argv[0].text), `\`, "/"))
	name, args := strings.TrimSuffix(name, ".exe"), argv[1:]
	if w, ok := wrappers[name]; ok {
		return l.wrapped(w, args, in)
	}
	switch {
	case slices.Contains(shells, name):
		return l.shell(args, in)
	case name == "find":
		l.find(args, in)
	case name == "trap":
		args = slices.DeleteFunc(slices.Clone(args), func(w word) bool { return strings.HasPrefix(w.text, "-") })
		if len(args) > 1 {
			l.script(args[0], in)
		}
	case name == "source", name == ".":
		return len(args) == 0 || !isDevice(args[0].text)
	case name == "alias", name == "hash":
		return len(args) == 0 // They change what a later name means.
	case slices.Contains([]string{"fish", "csh", "tcsh", "pwsh", "powershell", "cmd"}, name):
		return false // Their scripts are not Bash.
	}
	return true
}

func (l *lister) wrapped(w wrapper, args []word, in scope) bool {
	known, operands := true, w.operands
	for len(args) > 0 {
		arg := args[0]
		name, _, assigns := strings.Cut(arg.text, "=")
		switch {
		case arg.text == "--":
			args = args[1:]
		case strings.HasPrefix(arg.text, "-"):
			option, value, rest, ok := w.option(args)
			known, args = known && ok && !value.unresolved, rest
			if listed(w.inert, option) {
				return known
			}
			if listed(w.script, option) {
				in.unresolved = in.unresolved || !known || len(rest) > 0
				l.script(joined(append([]word{value}, rest...)), in)
				return known
			}
		case operands > 0:
			operands, args = operands-1, args[1:]
		case w.assigns && assigns:
			known, args = known && !steers(name), args[1:]
		default:
			in.unresolved = in.unresolved || !known || w.appends
			if w.joins {
				l.script(joined(args), in)
			} else {
				l.run(args, in)
			}
			return known
		}
		known = known && !arg.unresolved
	}
	return known && !w.shell
}

// option reads the option that args start with; of a cluster such as -nu, the
// last. After an unknown one, the start of the command is a guess.
func (w wrapper) option(args []word) (option string, value word, rest []word, known bool) {
	arg, rest, known := args[0], args[1:], true
	attached, hasValue := "", false
	if strings.HasPrefix(arg.text, "--") || arg.text == "-" {
		option, attached, hasValue = strings.Cut(arg.text, "=")
	} else {
		for i := 1; i < len(arg.text); i++ {
			option = "-" + arg.text[i:i+1]
			if w.takesValue(option) {
				attached = arg.text[i+1:]
				hasValue = attached != ""
				break
			}
			known = known && (listed(w.flags, option) || listed(w.inert, option))
		}
	}
	switch {
	case !w.takesValue(option):
		return option, word{}, rest, known && (listed(w.flags, option) || listed(w.inert, option))
	case hasValue || len(rest) == 0:
		return option, word{attached, arg.unresolved}, rest, known
	default:
		return option, rest[0], rest[1:], known
	}
}

func (w wrapper) takesValue(option string) bool {
	return listed(w.valued, option) || listed(w.script, option)
}

func listed(options, option string) bool { return slices.Contains(strings.Fields(options), option) }

func joined(words []word) word {
	texts := make([]string, len(words))
	unresolved := false
	for i, w := range words {
		texts[i], unresolved = w.text, unresolved || w.unresolved
	}
	return word{strings.Join(texts, " "), unresolved}
}

// shell follows a script given with -c or as a here-document. One that comes
// down a pipe is unknown; one in a file is just another program.
func (l *lister) shell(args []word, in scope) bool {
	inline, stdin := false, false
	for len(args) > 0 && (strings.HasPrefix(args[0].text, "-") || strings.HasPrefix(args[0].text, "+")) {
		option, values := args[0].text, 0
		switch {
		case option == "--version" || option == "--help":
			return true
		case option == "--rcfile" || option == "--init-file":
			values = 1
		case !strings.HasPrefix(option, "--"):
			inline, stdin = inline || strings.Contains(option, "c"), stdin || strings.Contains(option, "s")
			values = strings.Count(strings.ToLower(option), "o")
		}
		args = args[min(1+values, len(args)):]
	}
	switch {
	case inline && len(args) > 0:
		l.script(args[0], in)
	case len(args) > 0 && !stdin && !isDevice(args[0].text):
	case in.stdin != nil:
		l.script(*in.stdin, in)
	default:
		return false
	}
	return true
}

func isDevice(file string) bool {
	file = "/" + path.Clean(file)
	return strings.Contains(file, "/dev/") || strings.Contains(file, "/proc/")
}

// find lists the commands of -exec and its kin, which run on files not yet known.
func (l *lister) find(args []word, in scope) {
	in.unresolved = true
	for {
		start := slices.IndexFunc(args, func(w word) bool { return listed("-exec -execdir -ok -okdir", w.text) })
		if start < 0 {
			return
		}
		args = args[start+1:]
		end := 0
		for end < len(args) && args[end].text != ";" && (args[end].text != "+" || end == 0 || args[end-1].text != "{}") {
			end++
		}
		l.run(args[:end], in)
		args = args[end:]
	}
}
