// Command runtimeos stands between AI agents and the systems that they act on.
package main

import (
	"os"
	_ "time/tzdata" // A policy names its time zone, and not every machine has the database.

	"github.com/runtime-os/runtimeos/internal/cli"
)

func main() { os.Exit(cli.Main()) }
