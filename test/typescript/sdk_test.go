// Package typescript_test installs the TypeScript SDK as a user would, and runs it
// outside the checkout against a real Runtime.
package typescript_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

type project struct {
	t        *testing.T
	dir      string
	checkout string // holds a copy of sdk/typescript, with nothing built
	sdk      string
	tools    string // the SDK's node_modules
	env      []string
}

func newProject(t *testing.T) *project {
	needs.Program(t, "npm")
	source := filepath.Join(needs.Root(t), "sdk", "typescript")
	p := &project{t: t, dir: t.TempDir(), checkout: t.TempDir(), tools: filepath.Join(source, "node_modules")}
	if _, err := os.Stat(filepath.Join(p.tools, "typescript")); err != nil {
		needs.Missing(t, "sdk/typescript has no node_modules; run npm ci there")
	}
	p.sdk = filepath.Join(p.checkout, "sdk", "typescript")
	p.must(os.CopyFS(filepath.Join(p.sdk, "src"), os.DirFS(filepath.Join(source, "src"))))
	for _, name := range []string{"package.json", "package-lock.json", "tsconfig.build.json", "README.md", "LICENSE", ".gitignore"} {
		p.write(filepath.Join(p.sdk, name), p.read("sdk/typescript/"+name))
	}
	p.write(filepath.Join(p.dir, "package.json"), `{"type": "module", "private": true}`)

	rt := runtimetest.Start(t, runtimetest.Options{Policy: p.read("client/testdata/policy.yaml")})
	p.env = []string{
		"RUNTIMEOS_URL=" + rt.URL, "RUNTIMEOS_TOKEN=" + rt.Agent("clerk").Token, "MANAGER_TOKEN=" + rt.Person("lead@example.com").Token,
		"npm_config_audit=false", "npm_config_fund=false", "npm_config_update_notifier=false", "npm_config_prefer_offline=true",
	}
	return p
}

func (p *project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) read(name string) string {
	data, err := os.ReadFile(filepath.Join(needs.Root(p.t), filepath.FromSlash(name)))
	p.must(err)
	return string(data)
}

func (p *project) write(path, text string) { p.must(os.WriteFile(path, []byte(text), 0o600)) }

func (p *project) run(dir, program string, args ...string) string {
	p.t.Helper()
	cmd := child.Command(dir, program, args...)
	cmd.Env = append(cmd.Env, p.env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return string(out)
}

// runDocs checks the page's snippet and any other files against the installed declarations, and runs the snippet.
func (p *project) runDocs(others ...string) {
	p.t.Helper()
	p.must(os.RemoveAll(p.checkout))
	p.write(filepath.Join(p.dir, "docs.ts"), regexp.MustCompile("(?s)```ts\n(.*?)```").FindStringSubmatch(p.read("docs/sdks.md"))[1])
	p.run(p.dir, "node", append([]string{
		filepath.Join(p.tools, "typescript", "bin", "tsc"), "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022",
		"--lib", "es2022", "--typeRoots", filepath.Join(p.tools, "@types"), "--types", "node", "docs.ts",
	}, others...)...)
	if out := p.run(p.dir, "node", "docs.js"); !strings.Contains(out, "Paid 40 to ana.") || !strings.Contains(out, "Not run yet") {
		p.t.Errorf("the snippet printed:\n%s", out)
	}
}

func TestThePackedSDKWorksOutsideTheCheckout(t *testing.T) {
	p := newProject(t)
	p.must(os.Symlink(p.tools, filepath.Join(p.sdk, "node_modules")))
	p.run(p.sdk, "npm", "pack", "--pack-destination", p.dir)
	packed, _ := filepath.Glob(filepath.Join(p.dir, "runtimeos-*.tgz"))
	p.run(p.dir, "npm", append([]string{"install", "--offline"}, packed...)...)
	if installed, _ := filepath.Glob(filepath.Join(p.dir, "node_modules", "[a-z@]*")); len(installed) != 1 {
		t.Errorf("it installed %v", installed)
	}
	p.write(filepath.Join(p.dir, "sdk.test.ts"), p.read("sdk/typescript/test/sdk.test.ts"))
	p.runDocs("sdk.test.ts")
	p.run(p.dir, "node", "sdk.test.js")
}

// npm installs a git URL from the root's package.json, so that must describe the same package.
func TestTheRootManifestMatchesTheSDKs(t *testing.T) {
	p := &project{t: t}
	var root, sdk map[string]any
	p.must(json.Unmarshal([]byte(p.read("package.json")), &root))
	p.must(json.Unmarshal([]byte(p.read("sdk/typescript/package.json")), &sdk))
	scripts := sdk["scripts"].(map[string]any)
	sdk["scripts"] = map[string]any{"prepare": strings.Replace(scripts["prepare"].(string), "-p ", "-p sdk/typescript/", 1) + " --outDir dist"}
	for _, key := range []string{"name", "version", "license", "type", "engines", "exports", "sideEffects", "dependencies", "scripts"} {
		if !reflect.DeepEqual(root[key], sdk[key]) {
			t.Errorf("package.json has %s: %v, want %v, as in sdk/typescript", key, root[key], sdk[key])
		}
	}
}
