package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Find returns an error if the command is sure not to start. Of a line for the
// shell it checks the syntax and the first program: what follows may depend on that.
func Find(ctx context.Context, c Command) error {
	if len(c.Args) > 0 {
		return findProgram(c.Args[0])
	}
	if runtime.GOOS == "windows" { // cmd.exe has another language
		return nil
	}
	if _, err := Output(ctx, c.Env, "/bin/sh", "-n", "-c", c.Line); err != nil {
		return fmt.Errorf("sh cannot read it: %w", err)
	}
	program := firstProgram(c.Line)
	switch {
	case program == "":
		return nil
	case strings.Contains(program, "/"):
		return findProgram(program)
	}
	// Only the shell knows its own commands.
	if _, err := Output(ctx, c.Env, "/bin/sh", "-c", `command -v -- "$1"`, "sh", program); err != nil {
		return fmt.Errorf("%q is not on the PATH", program)
	}
	return nil
}

func findProgram(program string) error {
	_, err := exec.LookPath(program)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%q is not on the PATH", program)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%q does not exist", program)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%q is not executable", program)
	}
	return err
}

// firstProgram returns the program that a line must start first, or "" if only running it would tell.
func firstProgram(line string) string {
	script, err := parse(line)
	if err != nil || len(script.Stmts) == 0 {
		return ""
	}
	statement := script.Stmts[0]
	for !statement.Negated {
		switch command := statement.Cmd.(type) {
		case *syntax.BinaryCmd:
			if command.Op == syntax.OrStmt {
				return ""
			}
			statement = command.X
		case *syntax.CallExpr:
			return plainProgram(command)
		default:
			return ""
		}
	}
	return ""
}

func plainProgram(call *syntax.CallExpr) string {
	if len(call.Assigns) > 0 || len(call.Args) == 0 { // an assignment may change the PATH
		return ""
	}
	program := call.Args[0].Lit()
	if strings.ContainsAny(program, `~*?[\`) {
		return ""
	}
	return program
}
