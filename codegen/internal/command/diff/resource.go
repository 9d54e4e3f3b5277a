package diff

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/compat"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

type crdVersion = apiextensionsv1.CustomResourceDefinitionVersion

// upgrade is one kind before and after. Either may be nil.
type upgrade struct {
	old, new *crdfile.CRD
	findings []finding.Finding // on the resource as a whole
	versions []*versionUpgrade // whose schemas are to be compared
	refusals []server.Refusal
}

func (u *upgrade) kind() string { return cmp.Or(u.old, u.new).Spec.Names.Kind }

func (u *upgrade) report(rule *finding.Rule, version, cause, effect, remedy string) {
	change := compat.Change{Rule: rule, Cause: cause, Effect: effect, Remedy: remedy}
	f := u.finding(version, change)
	if rule != finding.Widened {
		f.Probe = &finding.Probe{
			Group: u.old.Spec.Group, AnyVersion: true, Meets: func(finding.Object) bool { return true },
		}
	}
	u.findings = append(u.findings, f)
}

func (u *upgrade) broke(version, cause, effect, remedy string) {
	u.report(finding.ResourceChanged, version, cause, effect, remedy)
}

func (u *upgrade) widened(version, what string) {
	u.report(finding.Widened, version, what+" is new", "old clients do not know it", "")
}

func (u *upgrade) compareResource() {
	switch {
	case u.old == nil:
		u.widened("", "the kind")
		return
	case u.new == nil:
		u.broke("", "the kind is gone", "deleting its CRD deletes all its objects",
			"keep the CRD until no cluster has any, or give diff the whole new release")
		return
	}
	u.compareNames()
	for _, before := range u.old.Spec.Versions {
		u.compareVersion(before, versionOf(u.new, before.Name))
	}
	for _, after := range u.new.Spec.Versions {
		if before := versionOf(u.old, after.Name); after.Served && (before == nil || !before.Served) {
			u.widened(after.Name, "the version")
		}
	}
}

// losesWebhook reports whether the server will only relabel objects that a webhook converted.
func (u *upgrade) losesWebhook() bool {
	return u.old != nil && u.new != nil && converts(u.old) && !converts(u.new) && len(u.new.Spec.Versions) > 1
}

// judgeLostWebhook follows the versions' comparison. Even where nothing is pruned, the webhook may have changed values.
func (u *upgrade) judgeLostWebhook() {
	if u.losesWebhook() &&
		!slices.ContainsFunc(u.versions, func(v *versionUpgrade) bool { return v.relabellingPrunes }) {
		u.report(finding.Unproven, "", "the new CRD names no conversion webhook (unless it is patched in later)", "",
			"")
	}
}

func converts(crd *crdfile.CRD) bool {
	return crd.Spec.Conversion != nil && crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
}

func versionOf(crd *crdfile.CRD, name string) *crdVersion {
	if i := slices.IndexFunc(crd.Spec.Versions, func(v crdVersion) bool { return v.Name == name }); i >= 0 {
		return &crd.Spec.Versions[i]
	}
	return nil
}

func storageVersion(crd *crdfile.CRD) string {
	return crd.Spec.Versions[max(0,
		slices.IndexFunc(crd.Spec.Versions, func(v crdVersion) bool { return v.Storage }))].Name
}

func (u *upgrade) compareNames() {
	before, after := u.old.Spec.Names, u.new.Spec.Names
	// The server fills in the last two.
	names := func(crd *crdfile.CRD) []string {
		n := crd.Spec.Names
		return []string{
			string(crd.Spec.Scope), n.Plural, n.Kind, cmp.Or(n.Singular, strings.ToLower(n.Kind)),
			cmp.Or(n.ListKind, n.Kind+"List"),
		}
	}
	for i, what := range []string{"scope", "plural", "kind", "singular", "listKind"} {
		was, is := names(u.old)[i], names(u.new)[i]
		if followsKind := i > 2 && before.Kind != after.Kind; was != is && !followsKind {
			u.broke("", fmt.Sprintf("the %s was %s and is now %s", what, was, is),
				"clients no longer find their objects", "keep it, or make a new kind")
		}
	}
	for _, name := range slices.Concat(before.ShortNames, before.Categories) {
		if !slices.Contains(slices.Concat(after.ShortNames, after.Categories), name) {
			u.broke("", "the short name or category "+name+" is gone",
				"kubectl get "+name+" no longer finds these objects", "keep it")
		}
	}
}

func (u *upgrade) compareVersion(before crdVersion, after *crdVersion) {
	name := before.Name
	stored := before.Storage || slices.Contains(u.old.Status.StoredVersions, name)
	switch {
	case after == nil && stored:
		u.broke(name, "the version is gone while objects may be stored in it", "the server refuses the upgrade",
			"keep it, rewrite every object, and take it out of status.storedVersions first")
	case before.Served && (after == nil || !after.Served):
		u.broke(name, "the version is no longer served", "its clients and manifests fail",
			"keep serving it as deprecated until none uses it")
	case before.Served:
		u.compareSubresources(before, *after)
	}
	// A CRD that marks no version as stored is a sketch, whose versions all count.
	sketch := !slices.ContainsFunc(u.old.Spec.Versions, func(v crdVersion) bool { return v.Storage })
	if after != nil && (before.Served && after.Served || stored || sketch) {
		u.versions = append(u.versions, &versionUpgrade{name: name})
	}
}

func (u *upgrade) compareSubresources(before, after crdVersion) {
	none := &apiextensionsv1.CustomResourceSubresources{}
	had, has := cmp.Or(before.Subresources, none), cmp.Or(after.Subresources, none)
	switch {
	case had.Status != nil && has.Status == nil:
		u.broke(before.Name, "the status subresource is gone", "writes to /status fail", "keep it")
	case had.Status == nil && has.Status != nil:
		u.broke(before.Name, "status is now a subresource", "a status that is written with the object is dropped "+
			"silently", "have the controller write to /status first")
	}
	switch {
	case had.Scale == nil && has.Scale != nil:
		u.widened(before.Name, "the scale subresource")
		for _, path := range []string{has.Scale.SpecReplicasPath, has.Scale.StatusReplicasPath} {
			if mayHoldOtherTypes(u.old.Schemas[before.Name], path) {
				u.report(finding.Unproven, before.Name,
					"the scale subresource refuses every write of an object whose "+path+" is no integer", "", "")
			}
		}
	case !reflect.DeepEqual(had.Scale, has.Scale):
		u.broke(before.Name, "the scale subresource is gone, or has other paths",
			"autoscalers fail, or change another field", "keep it as it was")
	}
	for _, field := range before.SelectableFields {
		if !slices.Contains(after.SelectableFields, field) {
			u.broke(before.Name, field.JSONPath+" is no longer selectable",
				"lists and watches with that field selector fail", "keep it")
		}
	}
}

// mayHoldOtherTypes reports whether a path, as a scale subresource spells it, may have a value that
// server.Replicas does not judge.
func mayHoldOtherTypes(s *server.Schema, path string) bool {
	for name := range strings.SplitSeq(strings.TrimPrefix(path, "."), ".") {
		if _, named := s.Properties[name]; !named {
			return s.KeepsUnknown || s.Values() != nil
		}
		s = s.Member(name)
	}
	return s.Nullable || s.Type != "integer" && s.Type != "string" && !s.XIntOrString
}

// versionUpgrade is the comparison of one version's schemas.
type versionUpgrade struct {
	name    string
	changes []compat.Change
	err     error
	// relabellingPrunes says that another version lacks a value of this one, with no webhook between them.
	relabellingPrunes bool
}

func (v *versionUpgrade) failed() bool { return v.err != nil }

func (v *versionUpgrade) run(u *upgrade) {
	compare := func(after *server.Schema) (changes []compat.Change) {
		before := u.old.Schemas[v.name]
		if u.old.Spec.PreserveUnknownFields && !u.new.Spec.PreserveUnknownFields {
			open := *before.Props
			open.XPreserveUnknownFields = new(true)
			before, _ = server.NewKind(&open) // as it was, but for that
		}
		changes, err := compat.Schemas(before, after, u.old.Spec.Group+"/"+v.name, u.kind())
		v.err = cmp.Or(v.err, err)
		return changes
	}
	v.changes = compare(u.new.Schemas[v.name])

	// With no webhook, an object is only relabelled, and the other version's schema prunes it too.
	relabel := func(other, cause string, known []compat.Change) {
		for _, change := range compare(u.new.Schemas[other]) {
			isKnown := func(c compat.Change) bool { return c.Rule == finding.Pruned && change.Path.HasPrefix(c.Path) }
			if change.Rule != finding.Pruned || slices.ContainsFunc(known, isKnown) ||
				slices.ContainsFunc(v.changes, isKnown) {
				continue
			}
			change.Cause, change.Effect = cause, "its values vanish silently at the next write"
			change.Remedy = "name the webhook in spec.conversion, or compare the CRD that has it patched in"
			v.changes, v.relabellingPrunes = append(v.changes, change), true
		}
	}
	switch was, is := storageVersion(u.old), storageVersion(u.new); {
	case u.losesWebhook():
		for _, other := range u.new.Spec.Versions {
			if other.Name != v.name && (other.Served || other.Storage) {
				relabel(other.Name, "the conversion webhook is gone, and "+other.Name+" lacks it", nil)
			}
		}
	case converts(u.old) || converts(u.new):
	// Where this version had the storage version's schema, that one's own comparison says it all.
	case was != is || !reflect.DeepEqual(u.old.Schemas[v.name].Props, u.old.Schemas[was].Props):
		before, after := compare(u.old.Schemas[was]), compare(u.new.Schemas[is])
		if is != v.name {
			relabel(is, "objects are stored as "+is+", which lacks it, and no conversion webhook is named", before)
		}
		v.compareStorage(u, before, after)
	}
}

// compareStorage takes what the old and the new storage version do to this version's objects, and reports
// where they differ in more than pruning.
func (v *versionUpgrade) compareStorage(u *upgrade, before, after []compat.Change) {
	is := storageVersion(u.new)
	for _, change := range slices.Concat(after, before) {
		old, updated := u.old.Schemas[storageVersion(u.old)].At(change.Path...), u.new.Schemas[is].At(change.Path...)
		own := cmp.Or(u.new.Schemas[v.name].At(change.Path...), server.Anything)
		isKnown := func(c compat.Change) bool {
			return c.Rule != finding.Widened && c.Path.String() == change.Path.String()
		}
		if change.Rule == finding.Widened || slices.ContainsFunc(v.changes, isKnown) {
			continue
		}
		isDefault := cmp.Or(change.Suspected, change.Rule) == finding.DefaultChanged
		was, now := cmp.Or(old, own), cmp.Or(updated, own)
		holdsParts := func(s *server.Schema) bool { return s.Admits("object") || s.Admits("array") }
		switch {
		// The storage version's defaults fill in what this version leaves unset.
		case isDefault && own.Default == nil && defaultOf(old) != defaultOf(updated):
			change.Cause = fmt.Sprintf("objects are stored as %s, where its default is %s and not %s",
				is, defaultOf(updated), defaultOf(old))
			change.Effect = "the same manifest is read as something else"
			change.Remedy = "give the versions the same default"
		case isDefault && (was.Nullable != now.Nullable || own.Nullable && defaultOf(old) != defaultOf(updated)),
			was.Type != now.Type && holdsParts(own):
			change.Rule, change.Suspected, change.Witness = finding.Unproven, nil, nil
			change.Cause = "objects are stored as " + is +
				", where its type or default changes, with no conversion webhook"
		default:
			continue
		}
		v.changes = append(v.changes, change)
	}
}

func defaultOf(s *server.Schema) string {
	if s == nil || s.Default == nil {
		return "none"
	}
	return server.JSON(s.DefaultValue())
}
