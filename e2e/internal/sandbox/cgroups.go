package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const cgroupRoot = "/sys/fs/cgroup"

// cgroups holds the sandbox's folder in each hierarchy. The containers' groups
// nest in these, so two sandboxes stay apart and each can be removed whole.
type cgroups []string

func (c cgroups) String() string { return strings.Join(c, " ") }

// createCgroups returns what it has created, even with an error.
func createCgroups() (cgroups, error) {
	parents, err := parentCgroups()
	if err != nil {
		return nil, err
	}
	var created cgroups
	name := "rollout-gate-" + rand.Text()[:8]
	for _, parent := range parents {
		dir := filepath.Join(parent, name)
		if err := os.Mkdir(dir, 0o755); err != nil {
			return created, err
		}
		created = append(created, dir)
		// A new cpuset has no CPUs and no memory, and accepts no process until it does.
		for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
			if value, err := os.ReadFile(filepath.Join(parent, file)); err == nil {
				if err := os.WriteFile(filepath.Join(dir, file), value, 0o644); err != nil {
					return created, err
				}
			}
		}
	}
	return created, nil
}

// parentCgroups returns the caller's own groups, whose limits then hold for the sandbox too.
func parentCgroups() ([]string, error) {
	if _, err := os.Stat(filepath.Join(cgroupRoot, "cgroup.controllers")); err == nil {
		// In version 2, only the root can both hold processes and limit the groups below it.
		return []string{cgroupRoot}, nil
	}
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var parents []string
	for line := range strings.FieldsSeq(string(memberships)) {
		_, rest, _ := strings.Cut(line, ":") // ID:CONTROLLERS:PATH
		hierarchy, path, _ := strings.Cut(strings.TrimPrefix(rest, "name="), ":")
		if hierarchy == "" {
			hierarchy = "unified"
		}
		if _, err := os.Stat(filepath.Join(cgroupRoot, hierarchy)); err == nil {
			parents = append(parents, filepath.Join(cgroupRoot, hierarchy, path))
		}
	}
	return parents, nil
}

func (c cgroups) remove() error {
	var dirs []string
	for _, root := range c {
		if err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				dirs = append(dirs, path)
			}
			return err
		}); err != nil {
			return err
		}
	}
	limit := time.Now().Add(30 * time.Second)
	for _, dir := range slices.Backward(dirs) {
		err := os.Remove(dir)
		// A group is busy until the kernel has finished killing its processes.
		for ; errors.Is(err, syscall.EBUSY) && time.Now().Before(limit); err = os.Remove(dir) {
			time.Sleep(50 * time.Millisecond)
		}
		if err != nil {
			return fmt.Errorf("remove the sandbox's cgroups: %w", err)
		}
	}
	return nil
}
