package finding

import (
	"crypto/sha256"
	"fmt"
	"go/token"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
)

// The parts of SARIF 2.1.0 that code scanning services read.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Bases      map[string]sarifBase `json:"originalUriBaseIds"`
		ColumnKind string               `json:"columnKind"`
		Results    []sarifResult        `json:"results"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		Configuration    struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
	}
	sarifBase struct {
		Description sarifText `json:"description"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		RuleID       string            `json:"ruleId"`
		RuleIndex    int               `json:"ruleIndex"`
		Level        string            `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    [1]sarifLocation  `json:"locations"`
		Fingerprints map[string]string `json:"partialFingerprints"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI  string `json:"uri"`
				Base string `json:"uriBaseId,omitempty"`
			} `json:"artifactLocation"`
			Region struct {
				Line   int `json:"startLine"`
				Column int `json:"startColumn,omitempty"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
)

// sourceRoot is what each relative URI starts from.
const sourceRoot = "%SRCROOT%"

// WriteSARIF writes every finding as a result of SARIF 2.1.0.
func (r *Report) WriteSARIF(w io.Writer) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	// The base has no URI, so that the output is the same wherever the checkout lies.
	run.Bases = map[string]sarifBase{sourceRoot: {sarifText{"The folder in which nilsafe ran."}}}
	run.Tool.Driver.Name = "nilsafe"
	listed := Rules(r.Command)
	for _, rule := range listed {
		described := sarifRule{ID: rule.Name, ShortDescription: sarifText{rule.Summary}}
		described.Configuration.Level = rule.Severity.String()
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, described)
	}
	for _, f := range r.Findings {
		// No line is in it, so that an edit above a finding does not make it a new one.
		identity := sha256.Sum256(fmt.Appendln(nil, f.Rule, f.Version, f.Kind, f.Path, f.Subject))
		result := sarifResult{
			RuleID: f.Rule.Name, RuleIndex: slices.Index(listed, f.Rule), Level: f.Severity().String(),
			Message:      sarifText{braces.Replace(f.sentences())},
			Fingerprints: map[string]string{"nilsafePath/v1": fmt.Sprintf("%x", identity[:16])},
		}
		at := &result.Locations[0].Physical
		at.Artifact.URI, at.Region.Line, at.Region.Column = uri(diag.Rel(f.Pos.Filename)), max(f.Pos.Line, 1),
			characters(f.Pos)
		if !filepath.IsAbs(diag.Rel(f.Pos.Filename)) {
			at.Artifact.Base = sourceRoot
		}
		run.Results = append(run.Results, result)
	}
	_, err := fmt.Fprintf(w, "%s\n",
		encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}, ""))
	return err
}

// braces are doubled, since SARIF takes single ones for placeholders.
var braces = strings.NewReplacer("{", "{{", "}", "}}")

func (f Finding) sentences() string {
	text := f.place() + ": " + f.Message + "."
	if witness := f.witness(); witness != "" {
		if text += " Witness: " + witness; statusHint(witness) != "" {
			text += " (" + statusHint(witness) + ")"
		}
	}
	if f.Objects != nil {
		text += " Objects: " + Some(f.Objects(), fewFields)
	}
	return text
}

// characters turns Go's column, which counts bytes, into one that counts characters.
func characters(pos token.Position) int {
	start := pos.Offset - (pos.Column - 1)
	if pos.Column <= 1 || start < 0 {
		return pos.Column
	}
	f, err := os.Open(pos.Filename)
	if err != nil {
		return pos.Column
	}
	defer f.Close()
	before := make([]byte, pos.Column-1)
	_, _ = f.ReadAt(before, int64(start)) // what is not read counts byte by byte
	return utf8.RuneCount(before) + 1
}

func uri(path string) string {
	u := url.URL{Path: filepath.ToSlash(path)}
	if filepath.IsAbs(path) {
		u.Scheme, u.Path = "file", "/"+strings.TrimPrefix(u.Path, "/")
	}
	return u.String()
}
