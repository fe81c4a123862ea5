// Command setup builds the test cluster's programs ahead of time, so that a
// cold build does not count against a test's timeout.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

func main() {
	controllers := flag.Bool("controllers", false, "also build the other controller versions")
	flag.Parse()
	all := tools.All()
	if *controllers {
		all = append(all, tools.OtherControllers()...)
	}
	for i, tool := range all {
		if tool.Built() {
			continue
		}
		fmt.Printf("[%d/%d] building %s; a first build can take minutes\n", i+1, len(all), tool)
		start := time.Now()
		if _, err := tool.Path(context.Background()); err != nil {
			fmt.Fprintln(os.Stderr, "setup:", err)
			os.Exit(1)
		}
		fmt.Printf("      done in %s\n", time.Since(start).Round(time.Second))
	}
	fmt.Printf("all %d test programs are built\n", len(all))
}
