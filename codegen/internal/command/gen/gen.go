// Package gen is the generator from end to end: it loads packages and returns
// the files that should be on disk.
package gen

import (
	"go/token"
	"os"
	"path/filepath"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/convplan"
	"github.com/nilsafe/nilsafe/codegen/internal/generate/emit"
	"github.com/nilsafe/nilsafe/codegen/internal/generate/fileset"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/source/crdgen"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/lossiness"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// Options say what to generate.
type Options struct {
	Load load.Config
	crdgen.Options
	Decodable bool
	// NoCode leaves out the Go files, and NoFindings what check would say.
	NoCode, NoFindings bool
	Header             string // a Go comment for the top of each Go file

	CRDs      bool
	CRDDir    string // if it is "", they get bare file names and replace nothing
	CRDHeader string // lines of YAML comment
	SayPruned bool   // write preserveUnknownFields: false, which a CRD first made as v1beta1 needs
	// MaxDescription cuts descriptions in CRDs, unless it is negative.
	MaxDescription int
	// ConversionWebhook, if it has a name, converts the CRDs that have several versions.
	ConversionWebhook Service
}

// Run generates in memory. If the diagnostics have an error there are no
// files. The error result means that it could not run at all.
func Run(opts Options) (fileset.Set, *diag.List, error) {
	opts.Load.HideGenerated = true
	api, err := model.Load(opts.Load, model.Options{Options: opts.Options, Decodable: opts.Decodable, NeedCRDs: opts.CRDs})
	if err != nil {
		return nil, nil, err
	}
	if !api.Valid {
		return nil, api.Diags, nil
	}
	if !opts.NoFindings {
		lossiness.Report(api)
	}

	out := fileset.Set{}
	sources := map[*model.Package]map[string][]byte{}
	for _, pkg := range api.Packages {
		if !pkg.Asked || opts.NoCode {
			continue
		}
		plan := convplan.New(api, pkg)
		if api.Diags.Failed() {
			plan = nil // it may be half made, and the emitters still have faults to report
		}
		if sources[pkg], err = emit.Package(api, pkg, plan, opts.Header); err != nil && !api.Diags.Failed() {
			return nil, nil, err
		}
		if len(pkg.Types) > 0 {
			place(api.Diags, out, filepath.Dir(pkg.GoFiles[0]), sources[pkg])
		}
	}
	if opts.CRDs {
		if err := addCRDs(api, out, opts); err != nil {
			return nil, nil, err
		}
	}
	if !api.Diags.Failed() && !opts.NoCode {
		typeCheck(api, sources)
	}
	if api.Diags.Failed() {
		return nil, api.Diags, nil
	}
	if opts.CRDDir != "" {
		noteUpgrades(api.Diags, out)
	}
	return out, api.Diags, nil
}

// place adds a package's files, and the removal of those it no longer needs.
func place(diags *diag.List, out fileset.Set, dir string, sources map[string][]byte) {
	for _, name := range load.GeneratedFiles {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err != nil || load.Replaceable(path) {
			out[path] = sources[name]
		} else if sources[name] != nil {
			diags.Add(diag.Diagnostic{Pos: token.Position{Filename: path}, Message: "nilsafe needs this file's name but did not write it; rename or remove it"})
		}
	}
}
