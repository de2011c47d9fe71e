//go:build unix

// Package factory_test runs examples/factory as its README says.
package factory_test

import (
	"os"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

func TestTheFactoryExample(t *testing.T) {
	if _, err := os.Stat("/usr/sbin/mosquitto"); err != nil {
		needs.Program(t, "mosquitto")
	}
	cmd := child.Command(needs.Root(t), "examples/factory/run")
	cmd.Env = append(cmd.Env, "RUNTIMEOS="+runtimetest.Binary(t))
	out, err := cmd.CombinedOutput()
	if t.Log(string(out)); err != nil || !strings.Contains(string(out), "the ovens received only: b 220, a 202, c 210, b off") {
		t.Errorf("it ended with %v", err)
	}
}
