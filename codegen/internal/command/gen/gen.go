// Package gen is the generator from end to end: it loads packages and returns
// the files that should be on disk.
package gen

import (
	"bytes"
	"maps"
	"slices"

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
	// Webhooks, if set, takes the webhook configurations, which otherwise follow their CRDs.
	Webhooks *bytes.Buffer
}

// Run generates in memory. If the diagnostics have an error there are no
// files. The error result means that it could not run at all.
//
// Each step takes the results of earlier ones and adds its faults to the API's
// diagnostics, so that one run reports them all.
func Run(opts Options) (fileset.Set, *diag.List, error) {
	api, err := loadAPI(opts) // types, markers and schemas
	if err != nil {
		return nil, nil, err
	}
	if !api.Valid {
		return nil, api.Diags, nil
	}
	if !opts.NoFindings {
		lossiness.Report(api) // what the types lose
	}
	packages := wantedCode(api, opts)
	plans := planConversions(api, packages) // which field becomes which
	code, err := emitCode(api, packages, plans, opts.Header)
	if err != nil {
		return nil, nil, err
	}
	crds, err := makeCRDs(api, opts) // judged by the server's code
	if err != nil {
		return nil, nil, err
	}
	typeCheck(api, code)
	files := codeFiles(api, code) // what to write and what to remove
	maps.Copy(files, crdFiles(api, crds, opts))
	if api.Diags.Failed() {
		return nil, api.Diags, nil
	}
	if opts.CRDDir != "" {
		noteUpgrades(api.Diags, files) // what the new CRDs do to stored objects
	}
	return files, api.Diags, nil
}

func loadAPI(opts Options) (*model.API, error) {
	opts.Load.HideGenerated = true
	return model.Load(opts.Load, model.Options{Options: opts.Options, Decodable: opts.Decodable, NeedCRDs: opts.CRDs})
}

// wantedCode returns the packages that get Go files.
func wantedCode(api *model.API, opts Options) []*model.Package {
	return slices.DeleteFunc(slices.Clone(api.Packages), func(p *model.Package) bool { return !p.Asked || opts.NoCode })
}

// planConversions returns no plan after a fault, since one may be half made.
func planConversions(api *model.API, packages []*model.Package) map[*model.Package]*convplan.Plan {
	plans := map[*model.Package]*convplan.Plan{}
	for _, pkg := range packages {
		plans[pkg] = convplan.New(api, pkg)
	}
	if api.Diags.Failed() {
		return nil
	}
	return plans
}

// goCode is the text of each package's Go files, by name.
type goCode map[*model.Package]map[string][]byte

// emitCode runs after a fault too, since the emitters have faults of their own to report.
func emitCode(
	api *model.API, packages []*model.Package, plans map[*model.Package]*convplan.Plan, header string,
) (code goCode, err error) {
	code = goCode{}
	for _, pkg := range packages {
		if code[pkg], err = emit.Package(api, pkg, plans[pkg], header); err != nil && !api.Diags.Failed() {
			return nil, err
		}
	}
	return code, nil
}
