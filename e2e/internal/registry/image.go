package registry

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// Serve is the shell command that the image runs by default. It answers /healthz on port 8080.
const Serve = "httpd -f -p 8080 -h /www"

// Script wraps a shell command for use as process 1, which would otherwise ignore SIGTERM.
func Script(command string) string { return "trap 'exit 0' TERM; (" + command + ") & wait $!" }

// image is one uncompressed layer of BusyBox, run as root.
type image struct{ layer, config, manifest []byte }

const manifestType = "application/vnd.oci.image.manifest.v1+json"

func newImage(layer []byte, command string) image {
	config := fmt.Appendf(nil, `{"os": "linux", "architecture": %q, "config": {"Env": ["PATH=/bin"], "Cmd": ["sh", "-c", %q]},
		"rootfs": {"type": "layers", "diff_ids": [%q]}}`, runtime.GOARCH, Script(command), digest(layer))
	manifest := fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": %q,
		"config": {"mediaType": "application/vnd.oci.image.config.v1+json", "digest": %q, "size": %d},
		"layers": [{"mediaType": "application/vnd.oci.image.layer.v1.tar", "digest": %q, "size": %d}]}`,
		manifestType, digest(config), len(config), digest(layer), len(layer))
	return image{layer, config, manifest}
}

func buildLayer(ctx context.Context) ([]byte, error) {
	path, err := tools.BusyBox.Path(ctx)
	if err != nil {
		return nil, err
	}
	busybox, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	applets, err := exec.CommandContext(ctx, path, "--list").Output()
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	add := func(header tar.Header, content []byte) {
		header.Mode, header.Size = 0o755, int64(len(content))
		headerErr := archive.WriteHeader(&header)
		_, writeErr := archive.Write(content)
		err = errors.Join(err, headerErr, writeErr)
	}
	for _, dir := range []string{"bin/", "tmp/", "www/"} {
		add(tar.Header{Name: dir, Typeflag: tar.TypeDir}, nil)
	}
	add(tar.Header{Name: "www/healthz"}, []byte("ok\n"))
	add(tar.Header{Name: "bin/busybox"}, busybox)
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			add(tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox"}, nil)
		}
	}
	err = errors.Join(err, archive.Close())
	return layer.Bytes(), err
}

func digest(blob []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(blob)) }
