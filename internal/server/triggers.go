package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/harness"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// AgentFiles checks the files under events.agents, and returns each one's path by its agent.
func AgentFiles(cfg *config.Config) (map[string]string, error) {
	files := map[string]string{}
	for _, path := range cfg.Events.Agents {
		agent, err := harness.Load(path)
		if err != nil {
			return nil, err
		}
		if other, taken := files[agent.Name]; taken {
			return nil, fmt.Errorf("%s and %s are both for the agent %q; keep one under events.agents", other, path, agent.Name)
		}
		files[agent.Name] = path
	}
	return files, nil
}

func (s *Server) addTriggers() error {
	files, err := AgentFiles(s.config)
	if err != nil {
		return err
	}
	for _, t := range s.store.Snapshot().Policy.Triggers {
		if t.Task != nil && files[t.Agent] == "" {
			s.log.Warn("a trigger's agent has no file under events.agents, so nothing will work on its runs", "trigger", t.ID, "agent", t.Agent)
		}
	}
	s.workers = append(s.workers, func(ctx context.Context) {
		select {
		case <-s.ready:
		case <-ctx.Done():
			return
		}
		self, closeSelf := serveWithin(s.telemetry.Wrap(s.mux), s.errorLog())
		defer closeSelf()
		s.runtime.RunTriggers(ctx, func(ctx context.Context, task lifecycle.Task) (bool, error) {
			return s.workOn(ctx, self, files[task.Agent], task)
		})
	})
	return nil
}

// workOn runs the harness as a client like any other, with only the run's token.
func (s *Server) workOn(ctx context.Context, self *http.Client, file string, task lifecycle.Task) (done bool, err error) {
	log := s.log.With("trigger", task.Trigger, "run", task.Run)
	if file == "" {
		log.Error("a trigger's run is left open, as its agent has no file under events.agents; `runtimeos run --resume` takes it up", "agent", task.Agent)
		return false, nil
	}
	agent, err := harness.Load(file)
	if err != nil {
		return false, err
	}
	c, err := client.New(client.Options{URL: withinURL, Token: task.Token, HTTP: self})
	if err != nil {
		return false, err
	}
	began := time.Now()
	result, err := harness.Run(ctx, agent, harness.Options{Client: c, Resume: task.Run, Wait: true, Progress: func(e harness.Event) {
		if e.Kind == "wait" {
			task.Waiting()
		}
	}})
	switch {
	case errors.Is(err, harness.ErrTakenOver) && !s.store.Shared():
		log.Info("a trigger's run was taken up by someone else")
		return false, nil
	case err != nil:
		return false, err
	case result.Outage:
		return false, errors.New("the model's provider is down or overloaded")
	case result.Status != harness.Done:
		log.Error("a trigger's run failed, and is left open; `runtimeos trace` says why", "status", result.Status, "layer", result.Layer)
		return false, nil
	}
	log.Info("a trigger's run ended", "status", result.Status, "steps", result.Steps, "cost", result.Cost, "took", time.Since(began))
	return true, nil
}
