//go:build long

package typescript_test

import "testing"

// These build the SDK as they install it, and so fetch TypeScript from the registry.

func TestItInstallsFromAPath(t *testing.T) {
	p := newProject(t)
	p.run(p.dir, "npm", "install", "--install-links", p.sdk)
	p.runDocs()
}

func TestItInstallsFromGit(t *testing.T) {
	p := newProject(t)
	p.run(p.sdk, "git", "init", "-q")
	p.run(p.sdk, "git", "add", ".")
	p.run(p.sdk, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Add the SDK")
	p.run(p.dir, "npm", "install", "git+file://"+p.sdk)
	p.runDocs()
}
