//go:build long

package typescript_test

import (
	"path/filepath"
	"testing"
)

// These build the SDK as they install it, and so fetch TypeScript from the registry.

func TestItInstallsFromAPath(t *testing.T) {
	p := newProject(t)
	p.run(p.dir, "npm", "install", "--install-links", p.sdk)
	p.runDocs()
}

func TestItInstallsFromTheRepositorysGitURL(t *testing.T) {
	p := newProject(t)
	for _, name := range []string{"package.json", ".gitignore", "go.mod"} {
		p.write(filepath.Join(p.checkout, name), p.read(name))
	}
	p.run(p.checkout, "git", "init", "-q")
	p.run(p.checkout, "git", "add", ".")
	p.run(p.checkout, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Add the SDK")
	p.run(p.dir, "npm", "install", "git+file://"+filepath.ToSlash(p.checkout))
	if files, _ := filepath.Glob(filepath.Join(p.dir, "node_modules", "runtimeos", "*")); len(files) != 2 {
		t.Errorf("want only dist and package.json, got %v", files)
	}
	p.runDocs()
}
