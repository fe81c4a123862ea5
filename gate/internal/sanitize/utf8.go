package sanitize

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8 reads text as editors and shells save it: with a byte order mark, or in
// the UTF-16 that PowerShell's > writes.
func UTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
