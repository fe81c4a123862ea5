//go:build image

package ci

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// store is a buildah image store that needs no engine, registry or network.
type store struct{ dir string }

// newStore holds stand-ins for the two base images, made of this machine's Go and BusyBox.
func newStore(t *testing.T) store {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Fatal("this test needs root, to run containers under other uids")
	}
	if _, err := exec.LookPath("buildah"); err != nil {
		t.Fatal("this test needs buildah on PATH")
	}
	s, context := store{t.TempDir()}, t.TempDir()
	write(t, filepath.Join(context, "busybox"), read(t, staticBusybox(t)))
	write(t, filepath.Join(context, "roots"), read(t, "/etc/ssl/certs/ca-certificates.crt"))
	write(t, filepath.Join(context, "runtime"), `FROM scratch
COPY busybox /bin/
RUN ["/bin/busybox", "--install", "-s", "/bin"]
ENV PATH=/usr/local/bin:/bin
`)
	write(t, filepath.Join(context, "build"), `FROM localhost/runtime
COPY roots /etc/ssl/certs/ca-certificates.crt
RUN mkdir -m 1777 /tmp
ENV PATH=/go/bin:/bin GOROOT=/go GOMODCACHE=/modules GOCACHE=/cache GOPROXY=off
`)
	for _, name := range []string{"runtime", "build"} {
		mustRun(t, s.buildah(t, "build", "--pull-never", "--file", filepath.Join(context, name), "--tag", "localhost/"+name, context))
	}
	mustRun(t, exec.Command("go", "-C", root, "mod", "download"))
	return s
}

func staticBusybox(t *testing.T) string {
	t.Helper()
	const need = "this test needs a static busybox on PATH, such as Debian's busybox-static"
	path, err := exec.LookPath("busybox")
	if err != nil {
		t.Fatal(need)
	}
	file, err := elf.Open(path)
	check(t, err)
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Fatal(need)
	}
	return path
}

func (s store) buildah(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	return command(t, s.dir, []string{"STORAGE_DRIVER=vfs", "BUILDAH_ISOLATION=chroot"}, "buildah",
		append([]string{"--root", filepath.Join(s.dir, "root"), "--runroot", filepath.Join(s.dir, "run")}, args...)...)
}

// container is made from the Dockerfile, and can run several commands.
type container struct {
	store
	name       string
	entrypoint []string
}

func (s store) build(t *testing.T, buildArg string) container {
	t.Helper()
	mustRun(t, s.buildah(t, "build", "--pull-never", "--tag", "localhost/gate", "--build-arg", buildArg,
		"--build-arg", "BUILD_IMAGE=localhost/build", "--build-arg", "RUNTIME_IMAGE=localhost/runtime",
		"--volume", goEnv(t, "GOROOT")+":/go:ro", "--volume", goEnv(t, "GOMODCACHE")+":/modules:ro", "--volume", goEnv(t, "GOCACHE")+":/cache", root))
	name, err := s.buildah(t, "from", "--pull-never", "localhost/gate").Output()
	check(t, err)
	entrypoint, err := s.buildah(t, "inspect", "--type", "image", "--format",
		"{{range .OCIv1.Config.Entrypoint}}{{.}} {{end}}{{range .OCIv1.Config.Cmd}}{{.}} {{end}}", "localhost/gate").Output()
	check(t, err)
	return container{s, strings.TrimSpace(string(name)), strings.Fields(string(entrypoint))}
}

func (c container) exec(t *testing.T, options []string, args ...string) *exec.Cmd {
	t.Helper()
	return c.buildah(t, slices.Concat([]string{"run"}, options, []string{c.name, "--"}, args)...)
}

// start does what docker run does; buildah run ignores the entrypoint.
func (c container) start(t *testing.T, options []string, args ...string) *exec.Cmd {
	t.Helper()
	return c.exec(t, options, slices.Concat(c.entrypoint, args)...)
}
