package operations

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/permit"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/view"
)

const payments = `
actions: {pay: {effect: update, redact: [card]}}
agents: {support: {owner: lead@example.com, boundary: {action: [update]}}}
`

func startWithKeys(t *testing.T) (*runtimetest.Runtime, *keys.Keys) {
	rt := runtimetest.Start(t, runtimetest.Options{Policy: payments})
	k, err := keys.Open(filepath.Join(rt.Dir, "keys"))
	must(t, err)
	return rt, k
}

func TestThePermitKeyRedeemsOnlyWhatWasDecided(t *testing.T) {
	rt, k := startWithKeys(t)
	d := rt.Agent("support").Propose("pay", `{"amount":1}`)
	executor := rt.Client(call.RoleExecutor, "payments")
	redeem := func(decision, text string) runtimetest.Reply {
		args, err := call.ParseArgs([]byte(text))
		must(t, err)
		signed, err := k.Current().Permit.Sign(permit.Claims{
			Decision: decision, Agent: "support", Action: "pay", ArgsSHA256: args.SHA256(), Issuer: rt.URL,
			Issued: d.Created, Expires: d.Created.Add(time.Minute), MaxExecution: 9, LedgerIndex: d.LedgerIndex,
		})
		must(t, err)
		return executor.Do(http.MethodPost, "/v1/executions", runtimetest.Object{"permit": signed, "action": "pay", "args": runtimetest.Raw(text)})
	}
	redeem("dec_01KD9W3V5T8Q2M7XH4B6N0CZRE", `{"amount":1}`).WantProblem(http.StatusForbidden, "permit_invalid")
	redeem(d.ID, `{"amount":9999}`).WantProblem(http.StatusForbidden, "permit_invalid")
	redeem(d.ID, `{"amount":1}`).Want(http.StatusCreated)
	redeem(d.ID, `{"amount":1}`).WantProblem(http.StatusConflict, "permit_used")
}

func TestTheHashKeyAndATokensIDAreNoToken(t *testing.T) {
	rt, k := startWithKeys(t)
	text := fmt.Sprintf("rto_access.%s.%d", rt.Client(call.RoleAdmin, "second").ID, time.Now().Add(time.Minute).Unix())
	rt.As(text+"."+k.Hash("client token", text)).Do(http.MethodGet, "/v1/me", nil).WantProblem(http.StatusUnauthorized, "unauthorized")
}

func TestTheStoreHoldsNoTokenOrPermit(t *testing.T) {
	rt, _ := startWithKeys(t)
	agent := rt.Agent("support")
	d := agent.Propose("pay", `{"note":"an argument"}`)
	agent.Redeem(d).Want(http.StatusCreated)
	rt.Stop()
	files, err := filepath.Glob(filepath.Join(rt.Dir, "data", "*"))
	must(t, err)
	stored := string(rt.Export())
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		stored += string(data)
	}
	contains(t, stored, "an argument")
	lacks(t, stored, agent.Token, rt.Admin.Token, d.Permit[strings.LastIndex(d.Permit, "."):])
}

func TestWhatAnOverseersTokenGives(t *testing.T) {
	rt, _ := startWithKeys(t)
	stolen := rt.Client(call.RoleAdmin, "stolen")
	issued := runtimetest.Post[view.Token](stolen, "/v1/tokens", runtimetest.Object{"role": "agent", "name": "support"})
	rt.Admin.Do(http.MethodDelete, "/v1/tokens/"+stolen.ID, nil).Want(http.StatusNoContent)
	d := rt.As(issued.Token).Propose("pay", `{"card":"a card number"}`)
	contains(t, string(rt.Client(call.RoleAuditor, "kim").Decision(d.ID).Signal.Args), "a card number")
	lacks(t, string(rt.Export())+rt.Log(), "a card number")
}

func TestTheThreatModelNamesTestsThatExist(t *testing.T) {
	root := needs.Root(t)
	page, err := os.ReadFile(filepath.Join(root, "docs", "threat-model.md"))
	must(t, err)
	var tests strings.Builder
	for _, dir := range []string{"internal", "test"} {
		must(t, filepath.WalkDir(filepath.Join(root, dir), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "node_modules" {
				return fs.SkipDir
			}
			if strings.HasSuffix(path, "_test.go") {
				var source []byte
				source, err = os.ReadFile(path)
				tests.Write(source)
			}
			return err
		}))
	}
	for _, name := range regexp.MustCompile(`\bTest[A-Z]\w+`).FindAllString(string(page), -1) {
		if !strings.Contains(tests.String(), "func "+name+"(") {
			t.Errorf("there is no %s", name)
		}
	}
}
