// Command toolpath prints the path of a pinned program, building it first if needed.
package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

func main() {
	known := append(tools.All(), tools.GolangciLint)
	i := slices.IndexFunc(known, func(tool tools.Tool) bool { return len(os.Args) == 2 && tool.Name == os.Args[1] })
	if i < 0 {
		fmt.Fprintln(os.Stderr, "usage: toolpath NAME, where NAME is one of", known)
		os.Exit(2)
	}
	tool := known[i]
	if !tool.Built() {
		fmt.Fprintf(os.Stderr, "building %s; a first build can take minutes\n", tool)
	}
	path, err := tool.Path(context.Background())
	if err != nil {
		fmt.Fprintln(os.Stderr, "toolpath:", err)
		os.Exit(1)
	}
	fmt.Println(path)
}
