package ci

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const asset = "rollout-gate_1.2.3_" + runtime.GOOS + "_" + runtime.GOARCH

// mirror serves the files of release v1.2.3.
func mirror(t *testing.T, files map[string]string) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := files[strings.TrimPrefix(r.URL.Path, "/v1.2.3/")]; ok {
			_, _ = io.WriteString(w, content)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func checksum(name, content string) string {
	return fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(content)), name)
}

func TestInstallDownloadsAReleaseOnce(t *testing.T) {
	t.Parallel()
	binary := read(t, gate)
	server := mirror(t, map[string]string{asset: binary, "checksums.txt": checksum(asset+".sbom", "other") + checksum(asset, binary)})
	r := newRunner(t, "v1.2.3")
	r.wantGateRan("INPUT_DOWNLOAD_URL=" + server.URL + "/")
	server.Close()
	r.wantGateRan("INPUT_DOWNLOAD_URL=" + server.URL)

	write(t, filepath.Join(r.action, "action/version"), "v1.2.4\n")
	wantText(t, wantExit(t, 2, r.step("INPUT_DOWNLOAD_URL="+server.URL)), "cannot download the checksums of v1.2.4")
}

func TestInstallDoesWithoutAToolCache(t *testing.T) {
	t.Parallel()
	binary := read(t, gate)
	server := mirror(t, map[string]string{asset: binary, "checksums.txt": checksum(asset, binary)})
	r := newRunner(t, "v1.2.3")
	write(t, r.cache, "a file, in which not even root can make a folder")
	r.wantGateRan("INPUT_DOWNLOAD_URL=" + server.URL)
}

func TestInstallRefusesABadDownload(t *testing.T) {
	t.Parallel()
	ran := filepath.Join(t.TempDir(), "ran")
	swapped := fmt.Sprintf("#!/bin/sh\ntouch '%s'\necho rollout-gate v1.2.3\n", ran)
	const broken = "#!/bin/sh\nexit 1\n"
	for cause, files := range map[string]map[string]string{
		"does not match its checksum":   {asset: swapped, "checksums.txt": checksum(asset, "the real one")},
		"do not list " + asset:          {asset: swapped, "checksums.txt": checksum("other", swapped)},
		"cannot download the checksums": {asset: swapped},
		"cannot download " + asset:      {"checksums.txt": checksum(asset, swapped)},
		"does not run on this machine":  {asset: broken, "checksums.txt": checksum(asset, broken)},
	} {
		t.Run(cause, func(t *testing.T) {
			newRunner(t, "v1.2.3").wantRefused(cause, "INPUT_DOWNLOAD_URL="+mirror(t, files).URL)
			wantNoFile(t, ran)
		})
	}
}

func TestInstallPrefersTheBinaryInput(t *testing.T) {
	t.Parallel()
	r := newRunner(t, "v1.2.3")
	empty := "INPUT_DOWNLOAD_URL=" + mirror(t, nil).URL
	r.wantGateRan(empty, "INPUT_BINARY="+gate)
	r.wantRefused("names no executable file", empty, "INPUT_BINARY=./missing")
	r.wantRefused("something other than a rollout-gate", empty, "INPUT_BINARY=true")
}

func TestInstallRefusesAMalformedVersion(t *testing.T) {
	t.Parallel()
	newRunner(t, "latest").wantRefused("action/version must hold", "INPUT_DOWNLOAD_URL="+mirror(t, nil).URL)
}

func TestInstallBuildsAgainOnlyWhenTheSourceChanges(t *testing.T) {
	t.Parallel()
	r, env := newRunner(t, "none"), offlineGo(t)
	edit := func(name, content string) { write(t, filepath.Join(r.action, name), content) }
	// A program this small builds in a moment.
	edit("go.mod", "module small\n\ngo 1.26\n")
	edit("go.sum", "")
	edit("main.go", "package main\nimport (\"os\"; \"small/gate\")\nfunc main() { os.Stdout.WriteString(\"rollout-gate \" + gate.Word) }\n")
	edit("gate/word.go", "package gate\nconst Word = \n")
	r.wantRefused("the build failed", env...)

	edit("gate/word.go", "package gate\nconst Word = `first`\n")
	wantText(t, mustRun(t, r.step(env...)), "building from source", "rollout-gate first")
	edit("gate/word_test.go", "package gate\n")
	edit("gate/testdata/input", "")
	wantText(t, mustRun(t, r.step(env...)), "from the tool cache", "rollout-gate first")
	edit("gate/word.go", "package gate\nconst Word = `second`\n")
	wantText(t, mustRun(t, r.step(env...)), "building from source", "rollout-gate second")
}
