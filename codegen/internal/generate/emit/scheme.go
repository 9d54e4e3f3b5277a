package emit

import (
	"fmt"
	"go/ast"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/convplan"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

func (g *generator) schemeFile() {
	objects := slices.DeleteFunc(slices.Clone(g.pkg.Objects), func(d *model.Decl) bool {
		return !model.Embeds(d.Type(), "TypeMeta")
	})
	if len(objects) == 0 {
		return
	}
	if own := g.pkg.Package.Types.Scope().Lookup("AddToScheme"); own == nil {
		g.addToScheme(objects)
	} else if g.plan != nil && !g.mentions("RegisterConversions") {
		g.wire(own)
	}
	if g.free("RegisterDefaults") {
		g.p("// RegisterDefaults makes s.Default call ApplyDefaults. AddToScheme leaves this\n// out, " +
			"so that a client does not send defaults as if someone had declared them.")
		g.p("func RegisterDefaults(s *%s.Scheme) error {", g.use(model.Runtime))
		for _, d := range objects {
			if g.has(d.Type(), "ApplyDefaults", nil, nil) {
				g.p("s.AddTypeDefaultingFunc(&%s{}, func(obj any) { obj.(*%[1]s).ApplyDefaults() })", d.Name())
			}
		}
		g.p("return nil\n}\n")
	}
	if g.free("RegisterConversions") {
		g.registerConversions()
	}
}

// free reports whether a function is ours to write, and says so if it is not.
func (g *generator) free(name string) bool {
	own := g.pkg.Package.Types.Scope().Lookup(name)
	if own != nil {
		g.api.Diags.Notef(own.Pos(), "the package has its own %s, so it is not generated", name)
	}
	return own == nil
}

// mentions reports whether hand-written code uses the identifier.
func (g *generator) mentions(name string) bool {
	for _, file := range g.pkg.Syntax {
		for n := range ast.Preorder(file) {
			if ident, ok := n.(*ast.Ident); ok && ident.Name == name {
				return true
			}
		}
	}
	return false
}

func (g *generator) addToScheme(objects []*model.Decl) {
	if g.pkg.Group == "" {
		if len(g.pkg.Kinds) > 0 {
			g.api.Diags.Errorf(g.pkg.Kinds[0].Pos(), "AddToScheme needs the API group of %s; "+
				"put // +groupName=example.com above the package clause", g.pkg.Kinds[0].Name())
		}
		return
	}
	schema := g.use(model.Runtime + "/schema")
	gv := fmt.Sprintf("%s.GroupVersion{Group: %q, Version: %q}", schema, g.pkg.Group, g.pkg.Version)
	if !g.declared("GroupVersion") {
		g.p("// GroupVersion is the API group and version of this package's kinds.\nvar GroupVersion = %s\n", gv)
		gv = "GroupVersion"
	}
	if !g.declared("SchemeGroupVersion") {
		g.p("// SchemeGroupVersion is the group and version, under the name that generated clients use.\nvar "+
			"SchemeGroupVersion = %s\n", gv)
	}
	if !g.declared("Resource") {
		g.p("// Resource qualifies a resource's name with the API group, as generated listers need.")
		g.p("func Resource(resource string) %s.GroupResource {\nreturn %s.WithResource(resource).GroupResource()\n}\n",
			schema, gv)
	}
	g.p("// AddToScheme registers this package's kinds and their conversions.")
	g.p("func AddToScheme(s *%s.Scheme) error {\ns.AddKnownTypes(%s,", g.use(model.Runtime), gv)
	for _, d := range objects {
		g.p("&%s{},", d.Name())
	}
	g.p(")\n%s.AddToGroupVersion(s, %s)\nreturn RegisterConversions(s)\n}\n", g.use(model.MetaV1), gv)
}

func (g *generator) registerConversions() {
	if g.plan == nil {
		g.p("// RegisterConversions does nothing: conversions belong to the versions that name a hub.")
		g.p("func RegisterConversions(*%s.Scheme) error { return nil }\n", g.use(model.Runtime))
		return
	}
	g.p("// RegisterConversions lets s convert between this version and the hub, %s.", commentText(g.pkg.Hub.Version))
	g.p("func RegisterConversions(s *%s.Scheme) error {\nreturn %s.Join(", g.use(model.Runtime), g.use("errors"))
	register := func(name string) {
		g.p("%s.Register(s, Convert%s%s, Convert%[2]s%[4]s),", g.use(convertPackage), name, convplan.Spoke.Suffix(),
			convplan.Hub.Suffix())
	}
	for _, k := range g.plan.Kinds {
		register(k.Kinds[convplan.Spoke].Name())
		if hasLists(k) {
			register(k.Kinds[convplan.Spoke].List.Name())
		}
	}
	g.p(")\n}\n")
}
