package effect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/lab"
	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/plan"
	"github.com/nilsafe/nilsafe/codegen/internal/generate/convplan"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

type input struct {
	crds    []*crdfile.CRD
	samples []*sample
	byFile  [][]*lab.Subject
}

// A sample is an object of one of the CRDs.
type sample struct {
	*lab.Subject
	file   string
	crd    *crdfile.CRD
	fields []plan.Field
}

// read finds all that is wrong with the input before anything starts.
func read(opts Options) (*input, error) {
	crds, err := crdfile.Read(opts.CRDs...)
	if err != nil {
		return nil, err
	}
	in := &input{crds: crds}
	for _, file := range opts.Samples {
		if err := in.readSamples(file, opts.Only); err != nil {
			return nil, err
		}
	}
	for _, only := range opts.Only {
		if !slices.ContainsFunc(in.samples, func(s *sample) bool {
			return slices.ContainsFunc(s.fields,
				func(f plan.Field) bool { return plan.IsWithin(f.Path.String(), only) })
		}) {
			return nil, fmt.Errorf("--only %s: no sample's kind has that field; write it as in spec.ports[*].name",
				only)
		}
	}
	return in, nil
}

func (in *input) readSamples(file string, only []string) error {
	var objects []*unstructured.Unstructured
	err := crdfile.EachObject([]string{file}, strings.NewReader(""), func(text []byte) {
		content, _ := server.Decode(text).(map[string]any)
		obj := &unstructured.Unstructured{Object: content}
		for _, name := range []string{"resourceVersion", "uid", "managedFields", "ownerReferences"} { // of an export
			unstructured.RemoveNestedField(content, "metadata", name)
		}
		objects = append(objects, obj)
	})
	if err != nil {
		return err
	}
	before := len(in.samples)
	for i, obj := range objects {
		kind := obj.GroupVersionKind()
		at := slices.IndexFunc(in.crds, func(c *crdfile.CRD) bool {
			return c.Spec.Group == kind.Group && c.Spec.Names.Kind == kind.Kind
		})
		if at < 0 {
			continue
		}
		crd := in.crds[at]
		if problem := judge(obj, crd); problem != "" {
			return &crdfile.Error{File: file, Message: kind.Kind + " " + obj.GetName() + ": " + problem}
		}
		root := crd.Schemas[kind.Version]
		obj.Object, _ = root.Stored(obj.Object).(map[string]any)
		in.samples = append(in.samples, &sample{file: file, crd: crd, fields: plan.Fields(root, obj.Object, only),
			Subject: &lab.Subject{
				Object: obj, Beside: slices.Delete(slices.Clone(objects), i, i+1), Schema: root,
				Resource:   schema.GroupResource{Group: kind.Group, Resource: crd.Spec.Names.Plural},
				Namespaced: crd.Spec.Scope != apiextensionsv1.ClusterScoped,
			}})
	}
	if len(in.samples) == before {
		return &crdfile.Error{File: file, Message: "no object here is of a kind that --crd defines"}
	}
	var subjects []*lab.Subject
	for _, s := range in.samples[before:] {
		subjects = append(subjects, s.Subject)
	}
	in.byFile = append(in.byFile, subjects)
	return nil
}

// judge returns why the server would not take a sample as it is.
func judge(obj *unstructured.Unstructured, crd *crdfile.CRD) string {
	version := obj.GroupVersionKind().Version
	if crd.Schemas[version] == nil {
		return "the CRD has no version " + version
	}
	if convplan.HasWebhook(&crd.Spec) && version != storageVersion(crd) {
		return fmt.Sprintf("the CRD needs a conversion webhook to serve %s, and none runs here; "+
			"write the sample in the storage version, %s", version, storageVersion(crd))
	}
	if obj.GetName() == "" {
		return "it needs a metadata.name"
	}
	delete(obj.Object, "status")
	var faults []string
	for _, err := range crd.Schemas[version].Create(obj.Object).Errors {
		faults = append(faults, err.Field+": "+server.Reason(err))
	}
	if len(faults) > 0 {
		return "the CRD refuses it, so correct the sample: " + finding.Some(faults, 3)
	}
	stored, _ := crd.Schemas[version].Stored(obj.Object).(map[string]any)
	if pruned := lost(nil, specPath, obj.Object["spec"], stored["spec"]); len(pruned) > 0 {
		return "the CRD has no field " + pruned[0].String() + "; correct the sample"
	}
	return ""
}

func storageVersion(crd *crdfile.CRD) string {
	for _, v := range crd.Spec.Versions {
		if v.Storage {
			return v.Name
		}
	}
	return ""
}

// installable returns the CRDs. One that names a conversion webhook serves only its storage version.
func (in *input) installable() (all []*server.CRD) {
	for _, c := range in.crds {
		crd := c.DeepCopy()
		if convplan.HasWebhook(&crd.Spec) {
			crd.Spec.Conversion = nil
			for i := range crd.Spec.Versions {
				crd.Spec.Versions[i].Served = crd.Spec.Versions[i].Storage
			}
		}
		all = append(all, crd)
	}
	return all
}

// explain adds the end of the operator's log to an error about the operator.
func (in *input) explain(err error) error {
	failure, ok := errors.AsType[*lab.OperatorError](err)
	if !ok {
		return err
	}
	text := failure.Problem
	for _, crd := range in.crds {
		if convplan.HasWebhook(&crd.Spec) && len(crd.Spec.Versions) > 1 {
			text += fmt.Sprintf("\n%s needs a conversion webhook, so only %s is served; if the operator uses "+
				"another version, give a CRD that stores that one", crd.Name, storageVersion(crd))
		}
	}
	if len(failure.Log) == 0 {
		return errors.New(text + "\nIt has logged nothing.")
	}
	text += "\nIts log ends with:"
	for _, line := range failure.Log {
		text += "\n    " + finding.Shorten(line, 400)
	}
	return errors.New(text)
}

// fault turns the server's refusal of one of the sample's objects into a fault of its file.
func (s *sample) fault(err error) error {
	refusal, ok := errors.AsType[*lab.SampleError](err)
	if !ok {
		return err
	}
	reason := refusal.Cause.Error()
	if meta.IsNoMatchError(refusal.Cause) {
		reason = "the server lacks its kind; add its CRD with --crd"
	} else if strings.HasPrefix(refusal.Object, "Secret ") {
		// its words may quote the data
		reason = "the server refuses it: " + string(apierrors.ReasonForError(refusal.Cause))
	}
	return &crdfile.Error{File: s.file, Message: refusal.Object + ": " + reason}
}
