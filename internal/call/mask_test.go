package call_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
)

func TestAMaskReachesFieldsInsideText(t *testing.T) {
	for _, text := range []string{
		`{"name": "Ann", "ssn": "123-45"}`,
		"Found 1 row:\n" + `{"name": "Ann", "SSN": {"area": "123-45"}} and no more`,
		`{"ssn": "123-45"}` + "\n" + `{"name": "Ann", "ssn": ["123-45"]}`,
		`{"name": "Ann", "row": "{\"ssn\": \"123-45\"}"}`,
		`{'name': 'Ann', 'ssn': '123-45'}`,
		"name: Ann\nssn: 123-45\n",
		`Ann has ssn={"area": "123-45"}`,
		`{"name": "Ann", "ssn": "123-45", "cut`,
	} {
		raw, err := json.Marshal(map[string]any{"content": []any{map[string]any{"type": "text", "text": text}}, "structuredContent": map[string]any{"result": text}})
		if err != nil {
			t.Fatal(err)
		}
		got, err := call.Result{Format: call.FormatMCP, Raw: raw}.Without([]string{"ssn"})
		if err != nil || strings.Contains(string(got.Raw), "123-45") || strings.Count(string(got.Raw), "Ann") != 2 {
			t.Errorf("%s became %s, %v", text, got.Raw, err)
		}
	}
}
