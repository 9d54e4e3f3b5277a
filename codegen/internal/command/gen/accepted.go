package gen

import (
	"go/token"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// remedies say what to do about the server's commonest refusals. The first
// whose text occurs in a refusal's keyword or reason applies.
var remedies = []struct{ about, remedy string }{
	{"in x-kubernetes-list-map-keys", "mark the key +required, or give it a default"},
	{
		"exceeds budget", "bound the lists, maps and strings that it reads, and the lists around it, with MaxItems, " +
			"MaxProperties and MaxLength",
	},
	{
		"exceeding cost limit", "bound the lists, maps and strings that it reads, and the lists around it, " +
			"with MaxItems, MaxProperties and MaxLength",
	},
	{"undefined field", "name fields by their JSON names"},
	{"uncorrelatable", "give the list around it +listType=map and a +listMapKey, or move the rule up"},
	{"x-kubernetes-validations", "correct the XValidation marker"},
	{
		"api-approved",
		`add +kubebuilder:metadata:annotations="api-approved.kubernetes.io=URL" to the kind, ` +
			`or use a group of your own`,
	},
	{"uniqueItems", "use +listType=set"},
	{"x-kubernetes-list", "correct +listType or +listMapKey"},
	{"default", "change the default or the constraint"},
	{"spec.group", "correct +groupName"},
	{"size", shrink},
	{"", "correct the markers here"},
}

// checkAccepted reports each reason why the server would refuse a CRD, once, at
// the field or kind that causes it.
func checkAccepted(api *model.API, crd *model.CRD) {
	if !slices.ContainsFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return v.Storage
	}) {
		return // that has been reported
	}
	reported := map[token.Position]bool{}
	for _, d := range api.Diags.Sorted() {
		reported[d.Pos] = reported[d.Pos] || d.Fatal()
	}
	checkSize(api, crd)
	type cause struct {
		pos     token.Pos
		keyword string
	}
	seen := map[cause]bool{}
	for _, r := range server.Refusals(&crd.CRD) {
		i := slices.IndexFunc(crd.Packages, func(p *model.Package) bool { return p.Version == r.Version })
		kind := crd.Packages[max(i, 0)].Kind(crd.Spec.Names.Kind)
		pos, place := kind.Pos(), kind.Name()
		if f := api.FieldAt(kind.Type(), r.Path); f != nil {
			pos, place = f.Pos(), r.Path.String()
		}
		if reported[api.Fset.Position(pos)] || seen[cause{pos, r.Keyword}] {
			continue
		}
		seen[cause{pos, r.Keyword}] = true
		reason, _, _ := strings.Cut(r.Reason, " (try simplifying")
		for _, known := range remedies {
			if strings.Contains(r.Keyword+" "+reason, known.about) {
				api.Diags.Errorf(pos, "%s: the server would refuse the CRD (%s); %s", place,
					strings.TrimPrefix(r.Keyword+": "+reason, ": "), known.remedy)
				break
			}
		}
	}
}

const shrink = "pass --max-desc-len (crd:maxDescLen), or mark a large part +kubebuilder:validation:Schemaless"

// checkSize names the limits that lie outside the server's own validation.
func checkSize(api *model.API, crd *model.CRD) {
	const etcd = 3 << 19 // its default; a cluster may have another
	pos := crd.Packages[0].Kind(crd.Spec.Names.Kind).Pos()
	switch size := len(server.JSON(crd.CRD)); {
	case size > etcd:
		api.Diags.Addf(diag.Warning, pos, "the CRD %s has %d KiB, which is too large for etcd to store (%d KiB); %s",
			crd.Name, size>>10, etcd>>10, shrink)
	case size > apivalidation.TotalAnnotationSizeLimitB:
		api.Diags.Notef(pos, "the CRD %s has %d KiB, which is too large for kubectl apply without --server-side "+
			"(%d KiB); use that, or %s", crd.Name, size>>10, apivalidation.TotalAnnotationSizeLimitB>>10, shrink)
	}
}
