package tools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Program is a Tool or a Packaged.
type Program interface {
	// Path returns the binary, building or installing it first if it is not in the cache.
	Path(ctx context.Context) (string, error)
}

// Packaged is a program that is downloaded ready-made. "make test" uses none of them.
type Packaged struct {
	set  *packageSet
	file string // relative to the folder that the set is unpacked in
}

// packageSet is unpacked into the cache, and installs nothing on the machine.
type packageSet struct {
	name     string
	packages []string
	needs    string // the program that downloads them
	advice   string // for a machine that lacks it
	unpack   func(ctx context.Context, dir string, packages []string) error
}

// Path returns the program, downloading its packages first if they are not in the cache.
func (p Packaged) Path(ctx context.Context) (string, error) {
	sum := sha256.Sum256([]byte(strings.Join(p.set.packages, " ")))
	dir, err := cacheDir(p.set.name, sum)
	if err != nil {
		return "", err
	}
	err = createOnce(dir, func(partial string) error {
		if _, err := exec.LookPath(p.set.needs); err != nil {
			return fmt.Errorf("%s is not on the PATH. %s", p.set.needs, p.set.advice)
		}
		return p.set.unpack(ctx, partial, p.set.packages)
	})
	if err != nil {
		return "", fmt.Errorf("download %s: %w", strings.Join(p.set.packages, ", "), err)
	}
	return filepath.Join(dir, p.file), nil
}

func condaForge(name string, packages ...string) *packageSet {
	return &packageSet{
		name: name, packages: packages, unpack: unpackConda,
		needs: "micromamba", advice: "These are conda-forge's packages: install micromamba, which is a single binary, and run this again.",
	}
}

func debian(name string, packages ...string) *packageSet {
	return &packageSet{
		name: name, packages: packages, unpack: unpackDebian,
		needs: "apt-get", advice: "These are the packages of Debian 12: run this on such a machine.",
	}
}

func unpackConda(ctx context.Context, dir string, packages []string) error {
	// The programs need no package that is not listed, and can be moved.
	return run(ctx, "", "micromamba", append([]string{"create", "--yes", "--quiet", "--no-deps", "--always-copy",
		"--override-channels", "--channel=conda-forge", "--prefix=" + dir}, packages...)...)
}

func unpackDebian(ctx context.Context, dir string, packages []string) error {
	// The package lists are fetched into a scratch folder, so the machine's own stay as they are.
	scratch, err := os.MkdirTemp("", "rollout-gate-apt-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := os.MkdirAll(filepath.Join(scratch, "lists", "partial"), 0o755); err != nil {
		return err
	}
	for _, command := range [][]string{{"update"}, append([]string{"download"}, packages...)} {
		options := []string{"-q", "-o", "Dir::State::Lists=" + filepath.Join(scratch, "lists"), "-o", "Dir::Cache=" + scratch}
		if err := run(ctx, scratch, "apt-get", append(options, command...)...); err != nil {
			return fmt.Errorf("these are the versions of Debian 12: %w", err)
		}
	}
	archives, err := filepath.Glob(filepath.Join(scratch, "*.deb"))
	if err != nil {
		return err
	}
	for _, archive := range archives {
		if err := run(ctx, "", "dpkg", "--extract", archive, dir); err != nil {
			return err
		}
	}
	return nil
}

func run(ctx context.Context, dir, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
