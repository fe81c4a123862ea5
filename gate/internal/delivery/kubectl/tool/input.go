package tool

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/delivery/contents"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
	"github.com/OWNER/rollout-gate/gate/internal/shell"
)

// maxInput bounds what is held of standard input.
const maxInput = 64 << 20

// checkFiles refuses a file that can be read only once, since kubectl has to read each twice.
func checkFiles(files []string) error {
	for _, name := range files {
		info, err := os.Stat(name)
		isStream := err == nil && !info.IsDir() && !info.Mode().IsRegular()
		isDescriptor := strings.HasPrefix(name, "/dev/fd/") || strings.HasPrefix(name, "/proc/self/fd/") || name == "/dev/stdin"
		if name != "-" && (isStream || isDescriptor) {
			return fmt.Errorf("-f %s is a pipe, and the gate must read the objects before kubectl applies them; "+
				"pipe them into the gate and use -f -, or write them to a file", name)
		}
	}
	return nil
}

// bufferInput reads all of standard input, unless ctx ends first.
func bufferInput(ctx context.Context, stdin io.Reader) ([]byte, error) {
	if stdin == nil {
		stdin = strings.NewReader("")
	}
	type outcome struct {
		input []byte
		err   error
	}
	read := make(chan outcome, 1)
	go func() {
		input, err := io.ReadAll(io.LimitReader(stdin, maxInput+1))
		read <- outcome{input, err}
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case o := <-read:
		switch {
		case o.err != nil:
			return nil, result.Problemf(result.BadManifest, "cannot read standard input: %v", o.err)
		case len(o.input) > maxInput:
			return nil, result.Problemf(result.BadManifest, "standard input holds more than %d MiB", maxInput>>20)
		case len(bytes.TrimSpace(o.input)) == 0:
			return nil, result.Problemf(result.BadManifest, "kubectl is to read -f -, and standard input is empty")
		}
		return o.input, nil
	}
}

// listObjects asks kubectl which objects the command applies, so that -k, -R and -l mean what they mean to it.
func (t *Tool) listObjects(ctx context.Context) (*contents.Contents, error) {
	var stdin io.Reader
	if slices.Contains(t.command.files(), "-") {
		var err error
		if t.input, err = bufferInput(ctx, t.host.Stdin); err != nil {
			return nil, err
		}
		stdin = bytes.NewReader(t.input)
	}
	printed, err := shell.OutputFor(ctx, t.host.Env, stdin, t.command.listing()...)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, result.Problemf(result.BadManifest, "nothing was applied, because kubectl cannot list the objects: %s", complaint(err))
	}
	// kubectl has given a namespace to each object whose kind has one.
	objects, err := contents.Parse("kubectl's list of the objects", printed, "")
	if err != nil {
		return nil, err
	}
	if len(objects.Objects) == 0 {
		return nil, result.Problemf(result.BadManifest, "nothing was applied, because kubectl finds no objects")
	}
	for _, o := range objects.Objects {
		if o.Name == "" {
			return nil, result.Problemf(result.BadManifest, "nothing was applied, because a %s has no metadata.name", o.Kind)
		}
	}
	return objects, nil
}

// quotedContent is where kubectl's complaint about a document goes on to quote from it.
var quotedContent = regexp.MustCompile(
	`(?s)(is missing in|invalid map key|unknown anchor|document separator|cannot decode|literal source|error found in).*`)

// complaint returns what kubectl says of input that it cannot read. The secrets in that input are not known, so no part of it is repeated.
func complaint(err error) string {
	text := quotedContent.ReplaceAllString(err.Error(), "$1 ...")
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, "to create", "to apply")), " ")
	if strings.Contains(text, "no matches for kind") {
		text += "; apply CRDs with a command of their own, before the objects that need them"
	}
	return sanitize.Clip(text, 1024)
}
