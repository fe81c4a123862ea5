// Command measure runs a program, and prints its exit code, wall time, CPU
// time and peak memory. It has to be a small process of its own: Linux starts a
// child's peak memory at that of its parent.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

func main() {
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stderr, os.Stderr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	start := time.Now()
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	go func() { _ = cmd.Process.Signal(<-signals) }()
	_ = cmd.Wait() // the exit code is printed
	wall, state := time.Since(start), cmd.ProcessState
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		peak *= 1024
	}
	fmt.Println(state.ExitCode(), int64(wall), int64(state.UserTime()+state.SystemTime()), peak, time.Now().UnixNano())
}
