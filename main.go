// Command rollout-gate follows a Kubernetes release to its end, and exits
// with a verdict that a pipeline can trust.
package main

import (
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"golang.org/x/term"

	"github.com/OWNER/rollout-gate/gate"
)

// version is set by the release build.
var version string

func main() {
	// The live heap is about 1 MiB, and the default lets garbage grow to four times that.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(60)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// A log reader that goes away must not keep the reports from being written.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	command := gate.Command{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Env: os.Environ(), Signals: signals, Version: version,
	}
	// client-go gives os.Stderr to credential plugins, and has no setting for it. On a
	// terminal a plugin may ask questions there; in a log, its output must be masked.
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		if r, w, err := os.Pipe(); err == nil {
			command.PluginStderr, os.Stderr = r, w
		}
	}
	os.Exit(command.Run(os.Args[1:]))
}
