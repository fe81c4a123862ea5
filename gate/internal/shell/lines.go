package shell

import (
	"bufio"
	"io"
)

// keptOfEachEnd bounds the memory for one line. The log shows far less, so no secret is shown that this has cut in two.
const keptOfEachEnd = 64 << 10

// eachLine says each line of the output. A carriage return ends a line too, since progress bars never send a newline.
func eachLine(output io.Reader, say func(string)) {
	var line longLine
	var previous byte
	for in := bufio.NewReader(output); ; {
		b, err := in.ReadByte()
		switch {
		case err != nil:
			if !line.isEmpty() {
				say(line.take())
			}
			return
		case b != '\r' && b != '\n':
			line.add(b)
		case !line.isEmpty(), b == '\n' && previous != '\r':
			say(line.take())
		}
		previous = b
	}
}

// longLine keeps the start and the end of a line. A tool's error often quotes a whole object, and gives the cause last.
type longLine struct {
	start, end []byte
	cut        bool
}

func (l *longLine) isEmpty() bool { return len(l.start) == 0 }

func (l *longLine) add(b byte) {
	if len(l.start) < keptOfEachEnd {
		l.start = append(l.start, b)
		return
	}
	if len(l.end) == 2*keptOfEachEnd {
		l.end, l.cut = append(l.end[:0], l.end[keptOfEachEnd:]...), true
	}
	l.end = append(l.end, b)
}

func (l *longLine) take() string {
	gap := ""
	if l.cut {
		gap = "..."
	}
	text := string(l.start) + gap + string(l.end)
	*l = longLine{start: l.start[:0]}
	return text
}
