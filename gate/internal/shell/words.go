package shell

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

var errEmpty = errors.New("the command is empty; is a variable unset?")

// Split turns a command line into the program and arguments that a shell would run, with quotes,
// variables and patterns expanded. Assignments before the program go into the command's Env.
// If the line is more than that, such as a pipeline, the command keeps it as its Line.
func Split(line string, env Env) (Command, error) {
	script, err := parse(line)
	if err != nil {
		return Command{}, fmt.Errorf("the command is not valid for sh: %w", err)
	}
	if len(script.Stmts) == 0 {
		return Command{}, errEmpty
	}
	call := onlyCall(script)
	if call == nil {
		return Command{Line: line, Env: env}, nil
	}
	folder, err := os.Getwd()
	if err != nil {
		return Command{}, err
	}
	syntax.Walk(call, escapeBraces)
	config := &expand.Config{Env: expand.ListEnviron(slices.Concat(env, Env{"PWD=" + folder})...), ReadDir2: os.ReadDir}
	args, err := expand.Fields(config, call.Args...)
	if err != nil {
		return Command{}, err
	}
	if len(args) == 0 {
		return Command{}, errEmpty
	}
	env = slices.Clone(env)
	for _, assignment := range call.Assigns {
		value, err := expand.Literal(&expand.Config{Env: expand.ListEnviron(env...)}, assignment.Value)
		if err != nil {
			return Command{}, err
		}
		env = append(env, assignment.Name.Value+"="+value)
	}
	return Command{Args: args, Env: env}, nil
}

func parse(line string) (*syntax.File, error) {
	line = strings.ReplaceAll(line, "\r\n", "\n")
	return syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(line), "")
}

// onlyCall returns the script's command if it is a single one with nothing but arguments, or else nil.
func onlyCall(script *syntax.File) *syntax.CallExpr {
	if len(script.Stmts) != 1 {
		return nil
	}
	statement := script.Stmts[0]
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || statement.Negated || statement.Background || len(statement.Redirs) > 0 {
		return nil
	}
	runsAnother := false
	syntax.Walk(call, func(node syntax.Node) bool {
		_, substitutes := node.(*syntax.CmdSubst)
		runsAnother = runsAnother || substitutes
		return true
	})
	if runsAnother {
		return nil
	}
	return call
}

// escapeBraces keeps Helm's lists, as in --set hosts={a,b}, in one piece. The library would expand them as bash does, and sh does not.
func escapeBraces(node syntax.Node) bool {
	word, isWord := node.(*syntax.Word)
	if !isWord {
		return true
	}
	var parts []syntax.WordPart
	for _, part := range word.Parts {
		literal, isLiteral := part.(*syntax.Lit)
		if !isLiteral {
			parts = append(parts, part)
			continue
		}
		for i, piece := range strings.Split(strings.ReplaceAll(literal.Value, `\{`, "{"), "{") {
			if i > 0 {
				parts = append(parts, &syntax.SglQuoted{Value: "{"})
			}
			parts = append(parts, &syntax.Lit{Value: piece})
		}
	}
	word.Parts = parts
	return false
}
