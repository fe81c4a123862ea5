package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// maxDocument bounds the memory that parsing takes. The API server accepts no object over 3 MiB.
const maxDocument = 8 << 20

// document is the text of one document, and the number of its first line in the file.
type document struct {
	text []byte
	line int
}

// split cuts a file into documents. kubectl's decoder could, but it has no limit on a document's
// size, does not count lines, and refuses or silently drops some valid YAML. A
// document's text is valid only until the next is asked for.
func split(in io.Reader) iter.Seq2[document, error] {
	return func(yield func(document, error) bool) {
		lines := bufio.NewScanner(fullReads{in})
		lines.Buffer(nil, maxDocument)
		lines.Split(scanLine)
		d := document{line: 1}
		for n := 1; len(d.text) <= maxDocument && lines.Scan(); n++ {
			line := bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")) // files joined by cat keep their byte order marks
			rest, separator := cutSeparator(line)
			if separator || d.endsBefore(line) {
				if !yield(d, nil) {
					return
				}
				d, line = document{text: d.text[:0], line: n}, rest
			}
			// A directive belongs to the next document, and changes nothing that is read here.
			if !bytes.HasPrefix(line, []byte("%YAML")) && !bytes.HasPrefix(line, []byte("%TAG")) {
				d.text = append(d.text, line...)
			}
			d.text = append(d.text, '\n')
		}
		err := lines.Err()
		if len(d.text) > maxDocument || errors.Is(err, bufio.ErrTooLong) {
			err = fmt.Errorf("line %d: the document is larger than %d MiB; if it is a List, give its items as separate documents", d.line, maxDocument>>20)
		}
		yield(d, err)
	}
}

// cutSeparator returns the line without the --- that begins a document.
func cutSeparator(line []byte) (rest []byte, found bool) {
	if rest, found = bytes.CutPrefix(line, []byte("---")); found && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t') {
		return bytes.TrimSpace(rest), true
	}
	return line, false
}

// endsBefore reports whether the line begins the next object of a JSON stream, which has no separators.
func (d document) endsBefore(line []byte) bool {
	return bytes.HasPrefix(line, []byte("{")) && kubeyaml.IsJSONBuffer(d.text) && bytes.HasSuffix(bytes.TrimSpace(d.text), []byte("}"))
}

// scanLine is bufio.ScanLines, but as in YAML a carriage return alone ends a line too.
func scanLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if at := bytes.IndexAny(data, "\r\n"); at >= 0 && at+1 < len(data) && data[at] == '\r' && data[at+1] != '\n' {
		return at + 1, data[:at], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// fullReads fills the buffer at each read. A Scanner searches its line from the
// start after every read, which would take seconds for a long line that comes in small pieces.
type fullReads struct{ io.Reader }

func (r fullReads) Read(p []byte) (int, error) {
	n, err := io.ReadFull(r.Reader, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}
