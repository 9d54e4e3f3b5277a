package main

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
)

var (
	commandLine = regexp.MustCompile(`(?m)^  (\w+) `)
	flagLine    = regexp.MustCompile(`(?m)^  (--[\w-]+)( [A-Z][^ ]* )?`)
	flagSection = regexp.MustCompile(`(?s)\nFlags:\n.*`)
)

// commandFacts reads the subcommands and their flags from the command's help.
func commandFacts(nilsafe string) (facts []string, err error) {
	usage, err := exec.Command(nilsafe, "help").Output()
	if err != nil {
		return nil, fmt.Errorf("%s help: %w", nilsafe, err)
	}
	// crd stands for controller-gen's command line, which has no name of its own.
	for _, command := range commandLine.FindAllStringSubmatch(string(usage)+"\n  crd ", -1) {
		help, err := exec.Command(nilsafe, "help", command[1]).Output()
		if err != nil {
			return nil, fmt.Errorf("%s help %s: %w", nilsafe, command[1], err)
		}
		facts = append(facts, "nilsafe "+command[1])
		facts = append(facts, flagFacts("nilsafe "+command[1], string(help))...)
	}
	if !commandLine.Match(usage) {
		return nil, errors.New("the help lists no commands")
	}
	return facts, nil
}

func flagFacts(command, help string) (facts []string) {
	for _, m := range flagLine.FindAllStringSubmatch(flagSection.FindString(help), -1) {
		fact := command + " " + m[1]
		if m[2] != "" {
			fact += " VALUE"
		}
		facts = append(facts, fact)
	}
	return facts
}
