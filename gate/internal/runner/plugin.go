package runner

import (
	"bufio"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// pluginOutputDelay is how long a credential plugin's line is held back. A plugin
// may log the token that it is about to return, which can be masked only once the
// gate has it. But it may also print a login code and wait, so the line cannot wait for its exit.
const pluginOutputDelay = 2 * time.Second

// relayPluginOutput logs what credential plugins print, as text and with secrets
// masked. The function that it returns logs the lines that are still held back.
func (s *Session) relayPluginOutput() (flush func()) {
	if s.PluginStderr == nil {
		return func() {}
	}
	var mu sync.Mutex
	var held []string
	logOldest := func() (logged bool) {
		mu.Lock()
		defer mu.Unlock()
		logged = len(held) > 0
		if logged {
			s.Note(result.NoteLine, "credential plugin: "+held[0])
			held = held[1:]
		}
		return logged
	}
	go func() {
		for lines := bufio.NewReaderSize(s.PluginStderr, 16<<10); ; {
			line, _, err := lines.ReadLine()
			if err != nil {
				return
			}
			mu.Lock()
			held = append(held, string(line))
			mu.Unlock()
			time.AfterFunc(pluginOutputDelay, func() { logOldest() })
		}
	}()
	return func() {
		for logOldest() {
		}
	}
}
