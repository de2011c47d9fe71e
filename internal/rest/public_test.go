package rest_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/rest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

var public = []struct {
	file           string
	operations     int
	op, args, want string
}{
	{"github.com/api.github.com.json", 845, "repos/get-content", `{"owner":"o","repo":"r","path":"docs/a.md","ref":"main"}`, "GET /repos/o/r/contents/docs/a.md?ref=main"},
	{"stripe.com.json", 452, "PostRefunds", `{"body":{"amount":500,"expand":["charge"],"metadata":{"order":"7"}}}`, "POST /v1/refunds amount=500&expand%5B0%5D=charge&metadata%5Border%5D=7"},
	{"kubernetes.io.json", 845, "createCoreV1NamespacedPod", `{"namespace":"n","body":{"spec":{"containers":[{"name":"a"}]}}}`, `POST /api/v1/namespaces/n/pods {"spec":{"containers":[{"name":"a"}]}}`},
}

func TestPublicDocumentsLoad(t *testing.T) {
	for _, c := range public {
		t.Run(filepath.Base(c.file), func(t *testing.T) {
			api := must(rest.Load(needs.Tool(t, "openapi-documents", "openapi-documents/"+c.file), rest.Fixed{}))
			if len(api.Operations) != c.operations || len(api.Warnings) > 0 {
				t.Errorf("%d operations, and these warnings:\n%s", len(api.Operations), strings.Join(api.Warnings, "\n"))
			}
			total, largest := 0, 0
			for _, op := range api.Operations {
				raw := op.Schema()
				total, largest = total+len(raw), max(largest, len(raw))
				if _, err := policy.CompileSchema(raw); err != nil || len(raw) > 16<<10 {
					t.Errorf("%s has a schema of %d bytes: %v", op.Name, len(raw), err)
				}
				path := strings.NewReplacer("{", "0", "}", "0").Replace(op.Path)
				if read, a, _ := api.Read(rest.Request{Method: op.Method, Path: path}); read != op {
					t.Errorf("%s %s is not read as %s", op.Method, path, op.Name)
				} else if r, err := op.Request(a); err != nil || r.Path != path {
					t.Errorf("%s is sent to %s: %v", path, r.Path, err)
				}
			}
			t.Logf("schemas: %d bytes in all, and %d at most", total, largest)
			op := api.Operation(c.op)
			r := must(op.Request(args(c.args)))
			_, back, _ := api.Read(r)
			if err := must(policy.CompileSchema(op.Schema())).Validate(back); err != nil || line(r) != c.want || !back.Equal(args(c.args)) {
				t.Errorf("%s is sent as %s, and read as %s: %v", c.args, line(r), back.Raw(), err)
			}
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, c := range public {
		path := needs.Tool(b, "openapi-documents", "openapi-documents/"+c.file)
		b.Run(filepath.Base(c.file), func(b *testing.B) {
			for b.Loop() {
				for _, op := range must(rest.Load(path, rest.Fixed{})).Operations {
					op.Schema()
				}
			}
		})
	}
}
