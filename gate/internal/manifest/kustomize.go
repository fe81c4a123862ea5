package manifest

import (
	"os"
	"path/filepath"
)

// KustomizeFolder returns the first of the paths that is a folder with a kustomization, or "".
func KustomizeFolder(paths []string) string {
	for _, path := range paths {
		for _, name := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization"} {
			if filepath.Base(path) == name {
				return filepath.Dir(path)
			}
			if _, err := os.Stat(filepath.Join(path, name)); err == nil {
				return path
			}
		}
	}
	return ""
}
