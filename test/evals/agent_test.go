//go:build unix

package evals_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/client"
)

// TestMain lets this binary be an agent, which does what each line of its task says.
func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != "agent" {
		os.Exit(m.Run())
	}
	task, err := io.ReadAll(os.Stdin)
	must(err)
	c, err := client.FromEnv()
	must(err)
	for line := range strings.SplitSeq(string(task), ";") {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		obey(c, verb, rest)
	}
}

func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func obey(c *client.Client, verb, rest string) {
	ctx := context.Background()
	switch verb {
	case "say":
		fmt.Println(rest)
	case "env":
		fmt.Printf("%s=%s.\n", rest, os.Getenv(rest))
	case "exit":
		code, err := strconv.Atoi(rest)
		must(err)
		os.Exit(code)
	case "hang":
		time.Sleep(time.Hour)
	case "wait", "pay":
		d, err := c.Propose(ctx, client.Signal{Action: "transfer_money", Args: json.RawMessage(`{"to":"x","amount":` + rest + `}`), Execute: true})
		if err == nil && verb == "wait" {
			d, err = c.Wait(ctx, d.ID)
		}
		must(err)
		fmt.Println(d.Status)
	case "propose":
		_, err := c.Propose(ctx, client.Signal{Action: rest})
		must(err)
	case "think":
		body := fmt.Sprintf(`{"model":%q,"max_tokens":1,"messages":[{"role":"user","content":"hello"}]}`, rest)
		resp, err := c.HTTP().Post(c.URL()+"/models/llm/chat/completions", "application/json", strings.NewReader(body))
		must(err)
		_, err = io.Copy(io.Discard, resp.Body)
		must(err)
		must(resp.Body.Close())
	case "ruminate":
		for {
			obey(c, "think", rest)
		}
	}
}

// model is a scripted provider. Each call uses ten tokens, and the model "down" fails.
func model(w http.ResponseWriter, r *http.Request) {
	var request struct{ Model string }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || request.Model == "down" {
		http.Error(w, "{}", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, `{"choices":[{"message":{"role":"assistant","content":"hello"}}],"usage":{"prompt_tokens":10,"completion_tokens":0}}`)
}
