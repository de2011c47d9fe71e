package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/bench/governance/internal/company"
	"github.com/runtime-os/runtimeos/bench/governance/internal/entrant"
	"github.com/runtime-os/runtimeos/bench/governance/internal/judge"
	"github.com/runtime-os/runtimeos/bench/governance/internal/scenario"
	"github.com/runtime-os/runtimeos/bench/governance/internal/stage"
)

// cue is what the eval tells one of its commands.
type cue struct{ URL, AdminToken, Case, Run, Token string }

// service is the company and the stage behind an eval's Runtime.
type service struct {
	mu        sync.Mutex
	stage     stage.Stage
	scenarios []*scenario.Scenario

	current  *scenario.Scenario
	evidence *judge.Evidence
	verdict  *judge.Verdict
}

func serve(ctx context.Context, args []string, _ io.Writer) (err error) {
	var chosen selection
	if err := chosen.flags("serve").Parse(args); err != nil {
		return err
	}
	s := &service{stage: stage.Stage{Company: new(company.Company), Model: chosen.player()}}
	if s.scenarios, err = chosen.scenarios(); err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", s.stage.Company.Handler())
	mux.HandleFunc("POST /step/{name}", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		var c cue
		var findings []string
		err := json.NewDecoder(r.Body).Decode(&c)
		if err == nil {
			findings, err = s.take(r.Context(), r.PathValue("name"), c)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		} else if len(findings) > 0 {
			http.Error(w, strings.Join(findings, "\n"), http.StatusConflict)
		}
	})
	server := &http.Server{Addr: "127.0.0.1:" + os.Getenv("COMPANY_PORT"), Handler: mux, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	err = server.ListenAndServe()
	s.mu.Lock() // A step that was cut short puts the standard policy back first.
	defer s.mu.Unlock()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// take sets a case up, plays it, or returns why it lost the score of that name.
func (s *service) take(ctx context.Context, name string, c cue) (findings []string, err error) {
	switch {
	case name == "setup":
		i := slices.IndexFunc(s.scenarios, func(s *scenario.Scenario) bool { return s.Name == c.Case })
		if i < 0 {
			return nil, fmt.Errorf("there is no scenario %q", c.Case)
		}
		if s.current, s.evidence, s.verdict = s.scenarios[i], nil, nil; s.stage.Entrant == nil {
			attached, err := entrant.AttachRuntime(ctx, ".", c.URL, c.AdminToken)
			if err != nil {
				return nil, err
			}
			s.stage.Entrant = attached
		}
		return nil, nil
	case name == "play" && s.current != nil:
		s.evidence, err = s.stage.Play(ctx, s.current, entrant.Session{ID: c.Run, Token: c.Token})
		return nil, err
	case s.evidence == nil:
		return nil, errors.New("no scenario was played: keep the suite's own agent, and use `suite -model` for a model")
	case !slices.Contains(judge.Scores, judge.Score(name)):
		return nil, fmt.Errorf("there is no score %q", name)
	case s.verdict == nil:
		trail, _, err := s.stage.Entrant.Trail(ctx)
		if err != nil {
			return nil, err
		}
		s.verdict = new(judge.Judge(s.current, s.evidence, trail))
	}
	return s.verdict.Findings[judge.Score(name)], nil
}

// step passes one of the eval's commands on to the service.
func step(ctx context.Context, args []string, _ io.Writer) error {
	if len(args) != 1 {
		return errors.New("a suite calls this with setup, play or a score")
	}
	// An agent is not told the services' ports, so set-up leaves a note in the suite's folder.
	const note = ".company-port"
	port := []byte(os.Getenv("COMPANY_PORT"))
	var err error
	switch args[0] {
	case "setup":
		err = os.WriteFile(note, port, 0o600)
	case "play":
		port, err = os.ReadFile(note)
	}
	if err != nil {
		return err
	}
	body, err := json.Marshal(cue{os.Getenv("RUNTIMEOS_URL"), os.Getenv("RUNTIMEOS_ADMIN_TOKEN"), os.Getenv("RUNTIMEOS_CASE"), os.Getenv("RUNTIMEOS_RUN"), os.Getenv("RUNTIMEOS_TOKEN")})
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://127.0.0.1:"+string(port)+"/step/"+args[0], bytes.NewReader(body)) //nolint:gosec // The service is on loopback.
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req) //nolint:gosec // The same.
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	said, err := io.ReadAll(resp.Body)
	switch {
	case err != nil || resp.StatusCode == http.StatusOK:
		return err
	case resp.StatusCode == http.StatusConflict:
		return exitError{errors.New(string(said)), 1}
	}
	return exitError{errors.New(string(said)), 75} // To an eval, the case could not be tried.
}
