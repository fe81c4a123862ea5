package recording

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"io"
	"os"
)

// spoolMemory is how much of a recording is held in memory. Few runs record more.
const spoolMemory = 1 << 20

// spool holds the lines of a recording until the run ends. They are not masked
// yet, so what goes to disk is encrypted with a key that dies with the process.
type spool struct {
	folder string
	recent bytes.Buffer
	// file holds what came before recent; it is nil until recent has filled once.
	file      *os.File
	key       cipher.Block
	encrypted io.Writer
}

func (s *spool) Write(line []byte) (int, error) {
	// On a file system with no writable folder, memory has to hold it all.
	if s.recent.Len() >= spoolMemory && (s.file != nil || s.create() == nil) {
		if _, err := s.recent.WriteTo(s.encrypted); err != nil {
			return 0, err
		}
	}
	return s.recent.Write(line)
}

func (s *spool) create() (err error) {
	if s.key, err = aes.NewCipher([]byte(rand.Text()[:aes.BlockSize*3/2])); err != nil {
		return err
	}
	if s.file, err = os.CreateTemp(s.folder, ".rollout-gate-"); err != nil {
		return err
	}
	_ = os.Remove(s.file.Name()) // so that a killed run leaves nothing; Windows refuses, and discard does it there
	s.encrypted = cipher.StreamWriter{S: s.keyStream(), W: s.file}
	return nil
}

// keyStream needs no random start, because each key encrypts one stream.
func (s *spool) keyStream() cipher.Stream { return cipher.NewCTR(s.key, make([]byte, aes.BlockSize)) }

// content returns all that was written.
func (s *spool) content() io.Reader {
	recent := bytes.NewReader(s.recent.Bytes())
	if s.file == nil {
		return recent
	}
	return io.MultiReader(cipher.StreamReader{S: s.keyStream(), R: io.NewSectionReader(s.file, 0, 1<<62)}, recent)
}

func (s *spool) discard() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
