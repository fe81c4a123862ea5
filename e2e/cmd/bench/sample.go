package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"
)

const runs = 21

// sample is the cost of one run, or the median of each cost over several.
type sample struct {
	wall, cpu time.Duration
	peak      int64
	exited    time.Time
}

func (s sample) mib() float64 { return float64(s.peak) / (1 << 20) }

func (s sample) String() string {
	return fmt.Sprintf("%7.1f ms  %7.1f ms CPU  %6.1f MiB", millis(s.wall), millis(s.cpu), s.mib())
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

// process is a program that is being measured.
type process struct {
	*exec.Cmd
	figures, output bytes.Buffer
}

func (b *bench) start(kubeconfig string, args ...string) (*process, error) {
	p := &process{Cmd: exec.Command(b.launcher, args...)}
	p.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + b.Dir, "PATH=" + os.Getenv("PATH")}
	p.Stdout, p.Stderr = &p.figures, &p.output
	return p, p.Start()
}

// finish waits for the exit code that shows that the program did its job.
func (p *process) finish(want int) (sample, error) {
	var s sample
	var code int
	var exited int64
	if err := p.Wait(); err != nil {
		return s, fmt.Errorf("%w\n%s", err, &p.output)
	}
	if _, err := fmt.Fscan(&p.figures, &code, &s.wall, &s.cpu, &s.peak, &exited); err != nil || code != want {
		return s, fmt.Errorf("%v exited %d, want %d\n%s", p.Args[1:], code, want, &p.output)
	}
	s.exited = time.Unix(0, exited)
	return s, nil
}

// inTurn runs the commands one after another, many times over, so that all meet the same noise.
func (b *bench) inTurn(want int, commands ...[]string) ([]sample, error) {
	taken := make([][]sample, len(commands))
	for range runs {
		for i, command := range commands {
			p, err := b.start(b.Kubeconfig, command...)
			if err != nil {
				return nil, err
			}
			s, err := p.finish(want)
			if err != nil {
				return nil, err
			}
			taken[i] = append(taken[i], s)
		}
	}
	medians := make([]sample, len(commands))
	for i, samples := range taken {
		medians[i] = sample{
			wall: median(samples, func(s sample) time.Duration { return s.wall }),
			cpu:  median(samples, func(s sample) time.Duration { return s.cpu }),
			peak: median(samples, func(s sample) int64 { return s.peak }),
		}
	}
	return medians, nil
}

func median[T any, V cmp.Ordered](items []T, of func(T) V) V {
	values := make([]V, len(items))
	for i, item := range items {
		values[i] = of(item)
	}
	slices.Sort(values)
	return values[len(values)/2]
}
