package e2e

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
)

// A model of two versions of an API. It is made of changes, each of which knows
// its Go source, the values that it can have, and what an edit does to them.

type side int

const (
	oldSide side = iota
	hubSide
)

func (s side) version() string { return fmt.Sprint("v", int(s)+1) }

type members = map[string]any

// A change is a part of a struct that may differ between the versions.
type change interface {
	// fresh returns a value that a client of that side can write.
	fresh(d dice, by side) any
	// edited returns the value after such a client has changed what it sees.
	edited(d dice, by side, value any) any
	// show adds what that side sees of the value to a JSON object.
	show(to side, value any, into members)
}

// A scalarChange is a table. In its texts, $ stands for a name that is unique in
// the package, and @ for the struct's.
type scalarChange struct {
	marker, old, hub, funcs string
	values                  []scalarValue
}

type scalarValue struct {
	old, hub string // members, in YAML
	onlyBy   []side // the sides that can write it, if not both
}

var onlyOld, onlyHub = []side{oldSide}, []side{hubSide}

var scalarChanges = []scalarChange{
	{old: "F$ *int32 f$", hub: "F$ *int32 f$", values: []scalarValue{{"f$: 0", "f$: 0", nil}, {"f$: 1", "f$: 1", nil}}},
	{hub: "F$ *bool f$", values: []scalarValue{{"", "f$: false", onlyHub}, {"", "f$: true", onlyHub}}},
	{hub: "F$ map[string][]string f$", values: []scalarValue{{"", "f$: {a: [b], c: [d]}", onlyHub}, {"", "f$: {a: [e]}", onlyHub}}},
	{old: "// +nilsafe:stash\nF$ *string f$", values: []scalarValue{{`f$: ""`, "", onlyOld}, {"f$: a", "", onlyOld}}},
	{
		marker: "move:from=f$,to=box$.count", old: "F$ *int32 f$", hub: "Box$ *Box box$",
		values: []scalarValue{{"f$: 0", "box$: {count: 0}", nil}, {"f$: 1", "box$: {count: 1}", nil}},
	},
	{
		old: "// +kubebuilder:validation:Enum=A;Was\n// +nilsafe:value:from=Was,to=Is\nF$ *string f$", hub: "// +kubebuilder:validation:Enum=A;Is;New\nF$ *string f$",
		values: []scalarValue{{"f$: A", "f$: A", nil}, {"f$: Was", "f$: Is", nil}, {"", "f$: New", onlyHub}},
	},
	{
		old: "// +nilsafe:value:from=true,to=Always\n// +nilsafe:value:from=false,to=Never\nF$ *bool f$", hub: "// +kubebuilder:validation:Enum=Always;Never;Maybe\nF$ *string f$",
		values: []scalarValue{{"f$: true", "f$: Always", nil}, {"f$: false", "f$: Never", nil}, {"", "f$: Maybe", onlyHub}},
	},
	{
		marker: "move:from=f$,to=a$;b$,via=split", old: "F$ *string f$", hub: "A$ *string a$\nB$ *string b$",
		values: []scalarValue{{"f$: a", "a$: a", nil}, {"f$: a/b", "a$: a, b$: b", nil}, {"", "b$: c", onlyHub}},
	},
	{
		marker: "move:from=a$;b$,to=f$,via=merge", old: "A$ *string a$\nB$ *string b$", hub: "F$ *string f$",
		values: []scalarValue{{"a$: a", "f$: a", nil}, {"a$: a, b$: b", "f$: a/b", nil}, {"b$: c", "", onlyOld}},
	},
	{
		marker: "move:from=f$,to=f$,via=tens", old: "// +kubebuilder:validation:Minimum=-1\n// +kubebuilder:validation:Maximum=99\nF$ *int32 f$", hub: "// +kubebuilder:validation:Minimum=0\n// +kubebuilder:validation:Maximum=9\nF$ *int32 f$",
		values: []scalarValue{{"f$: 10", "f$: 1", nil}, {"f$: 0", "f$: 0", nil}, {"f$: 15", "f$: 1", onlyOld}, {"f$: -1", "", onlyOld}},
	},
	{
		marker: "after=hook$", old: "// +nilsafe:handled\nF$ *bool f$", hub: "G$ *string g$",
		funcs:  "func hook$ToHub(in *@, out *v2.@) error {\nif in.GetF$() {\nout.SetG$(\"set\")\n}\nreturn nil\n}",
		values: []scalarValue{{"f$: true", "g$: set", onlyOld}, {"f$: false", "", onlyOld}},
	},
	{
		marker: "move:from=f$,to=f$,key=name,value=limit", old: "F$ map[string]int32 f$", hub: "// +listType=map\n// +listMapKey=name\nF$ []Limit f$",
		values: []scalarValue{{"f$: {a: 0, b: 1}", "f$: [{name: a, limit: 0}, {name: b, limit: 1}]", nil}, {"f$: {c: 2}", "f$: [{name: c, limit: 2}]", nil},
			{"f$: {p: 0, q: 1}", "f$: [{name: q, limit: 1, hard: false}, {name: p, limit: 0}]", onlyHub}},
	},
}

const (
	sharedHubTypes = "type Box struct {\nCount *int32 count\n}\ntype Limit struct {\n// +required\nName *string name\nLimit *int32 limit\nHard *bool hard\n}\n"
	sharedOldFuncs = `
func splitToHub(in *string) (a, b *string, err error) {
	if before, after, ok := strings.Cut(*in, "/"); ok {
		return &before, &after, nil
	}
	return in, nil, nil
}
func splitFromHub(a, b *string) (*string, error) {
	if a == nil || b == nil {
		return a, nil
	}
	return new(*a + "/" + *b), nil
}
func mergeToHub(a, b *string) (*string, error)         { return splitFromHub(a, b) }
func mergeFromHub(in string) (a, b *string, err error) { return splitToHub(&in) }
func tensToHub(in int32) (*int32, error) {
	if in < 0 {
		return nil, nil
	}
	return new(in / 10), nil
}
func tensFromHub(in int32) (int32, error) { return in * 10, nil }
func recode[Out any](in any) (out Out, err error) {
	data, err := json.Marshal(in)
	if err == nil {
		err = json.Unmarshal(data, &out)
	}
	return out, err
}
`
)

// A scalar is a scalarChange with a name. Its value is an index, or -1 for unset.
type scalar struct {
	scalarChange
	name string
}

func (c scalar) text(s side, value any) string {
	if value == -1 {
		return ""
	}
	return strings.ReplaceAll([]string{c.values[value.(int)].old, c.values[value.(int)].hub}[s], "$", c.name)
}

func (c scalar) fresh(d dice, by side) any {
	if i := d.IntN(len(c.values)+1) - 1; i >= 0 && (c.values[i].onlyBy == nil || c.values[i].onlyBy[0] == by) {
		return i
	}
	return -1
}

func (c scalar) edited(d dice, by side, value any) any {
	// What a one-way hook has made is the old client's to change.
	if next := c.fresh(d, by); c.text(by, next) != c.text(by, value) && (by == oldSide || c.funcs == "") {
		return next
	}
	return value
}

func (c scalar) show(to side, value any, into members) {
	var own members
	if err := yaml.Unmarshal([]byte("{"+c.text(to, value)+"}"), &own); err != nil {
		panic(err)
	}
	maps.Copy(into, own)
}

// A structure is a struct's changes. Its value has one for each.
type structure []change

func (s structure) fresh(d dice, by side) any {
	values := make([]any, len(s))
	for i, c := range s {
		values[i] = c.fresh(d, by)
	}
	return values
}

func (s structure) edited(d dice, by side, value any) any {
	values, i := slices.Clone(value.([]any)), d.IntN(len(s))
	values[i] = s[i].edited(d, by, values[i])
	return values
}

func (s structure) show(to side, value any, into members) {
	for i, c := range s {
		c.show(to, value.([]any)[i], into)
	}
}

type form int

const (
	asList form = iota
	asMap
	asSingle
)

// A collection holds structs. Its value is a list of items, or nil for unset.
// Neither it nor an item is ever emptied, for server-side apply makes null of those.
type collection struct {
	name    string
	forms   [2]form
	ids     [2]string // the field that holds an item's ID, unless that is a map's key
	unkeyed bool      // no version declares the ID a key
	hides   bool      // a via leaves out the items that are secret
	// keepsFirst steers around the limit that gen calls apply-loses-item.
	keepsFirst bool
	item       structure
}

type item struct {
	id     string
	secret bool
	value  any
}

// lastID makes each new item the last by its ID.
var lastID int

func (c collection) newItem(d dice, by side) item {
	lastID++
	return item{fmt.Sprintf("i%06d", lastID), c.hides && by == hubSide && d.oneIn(3), c.item.fresh(d, by)}
}

func (c collection) fresh(d dice, by side) any {
	if d.oneIn(6) {
		return []item(nil)
	}
	items := []item{c.newItem(d, by)}
	for c.forms[by] != asSingle && len(items) < 3 && !d.oneIn(3) {
		items = append(items, c.newItem(d, by))
	}
	if c.forms[by] == asList {
		d.Shuffle(len(items), reflect.Swapper(items))
	}
	return items
}

func (c collection) visible(to side, items []item) (indexes []int) {
	for i, it := range items {
		if (to == hubSide || !it.secret) && (i == 0 || c.forms[to] != asSingle) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (c collection) edited(d dice, by side, value any) any {
	items := slices.Clone(value.([]item))
	visible, single := c.visible(by, items), c.forms[by] == asSingle
	if len(visible) == 0 {
		return append(items, c.newItem(d, by))
	}
	i := visible[d.IntN(len(visible))]
	switch pick := d.IntN(10); {
	case pick == 0, pick == 1 && len(items) == 1:
		return []item(nil)
	case pick == 1 && !single && (i > 0 || !c.keepsFirst):
		return slices.Delete(items, i, i+1)
	case pick == 2 && !single:
		return append(items, c.newItem(d, by))
	case pick == 3 && c.forms[by] == asList && len(visible) == len(items):
		first := items[0].id
		d.Shuffle(len(items), reflect.Swapper(items))
		// What only a single value has is dropped once its item is no longer the first.
		if i := slices.IndexFunc(items, func(it item) bool { return it.id == first }); i > 0 && c.forms[1-by] == asSingle {
			items[i].value = c.item.fresh(d, by)
		}
	case c.unkeyed:
		items[i] = c.newItem(d, by)
	default:
		items[i].value = c.item.edited(d, by, items[i].value)
	}
	return items
}

func (c collection) show(to side, value any, into members) {
	items, list, byID := value.([]item), []any{}, members{}
	for _, i := range c.visible(to, items) {
		object := members{"full": true}
		if c.item.show(to, items[i].value, object); c.ids[to] != "" {
			object[c.ids[to]] = items[i].id
		}
		if items[i].secret {
			object["secret"] = true
		}
		list, byID[items[i].id] = append(list, object), object
	}
	switch {
	case items == nil:
	case c.forms[to] == asList:
		into[c.name] = list
	case c.forms[to] == asMap:
		into[c.name] = byID
	case len(list) > 0:
		into[c.name] = list[0]
	}
}

// An api is the source of two packages as it is being made.
type api struct {
	dice
	source [2]string
	names  int
	// sameParts keeps to changes that leave server-side apply the same parts to
	// address in both versions. It cannot remove a part that one version lacks.
	sameParts bool
}

func (a *api) name() string { a.names++; return strconv.Itoa(a.names) }

// structure declares a struct with these fields, and with some changes from the pool.
func (a *api) structure(name string, fields [2]string, markers string, pool []scalarChange, size, depth int) (s structure) {
	for range size {
		if depth > 0 && a.oneIn(2) {
			s = append(s, a.collection(&fields, &markers, depth))
			continue
		}
		c := scalar{pool[a.IntN(len(pool))], a.name()}
		if a.sameParts && strings.Contains(c.marker, ";") {
			c.values = c.values[1:2]
		}
		named := strings.NewReplacer("$", c.name, "@", name).Replace
		if c.marker != "" {
			markers += "// +nilsafe:" + named(c.marker) + "\n"
		}
		fields[oldSide], fields[hubSide] = fields[oldSide]+named(c.old)+"\n", fields[hubSide]+named(c.hub)+"\n"
		a.source[oldSide] += named(c.funcs) + "\n\n"
		s = append(s, c)
	}
	a.source[oldSide] += fmt.Sprintf("%stype %s struct {\n%s}\n\n", markers, name, fields[oldSide])
	a.source[hubSide] += fmt.Sprintf("type %s struct {\n%s}\n\n", name, fields[hubSide])
	return s
}

func (a *api) collection(fields *[2]string, markers *string, depth int) collection {
	n, one := a.name(), side(a.IntN(2))
	c, pool := collection{name: "c" + n, ids: [2]string{"id", "id"}}, scalarChanges
	var keyed [2]bool
	var itemFields [2]string
	var itemMarkers string
	move := func(from, to, rest string) {
		*markers += "// +nilsafe:move:from=c" + n + from + ",to=c" + n + to + rest + "\n"
	}
	switch a.IntN(8) {
	case 0: // either version's key serves both, also under another name
		keyed[one], keyed[1-one] = true, a.sameParts
		c.ids[hubSide], itemMarkers = "name", "// +nilsafe:move:from=id,to=name\n"
	case 1:
		c.unkeyed = true
	case 2:
		c.forms, c.ids = [2]form{asMap, asMap}, [2]string{}
	case 3, 4:
		c.forms[one], c.ids[one], keyed[1-one] = asMap, "", true
		move("", "", ",key=id")
	case 5:
		c.forms[one], keyed[1-one], c.keepsFirst = asSingle, a.sameParts, a.sameParts
		move([]string{"", "[0]"}[one], []string{"[0]", ""}[one], "")
	case 6:
		c.forms = [2]form{asSingle, asSingle}
	case 7: // the user's functions convert the whole list, by its JSON
		c.hides, keyed, pool, depth = true, [2]bool{one == oldSide || a.sameParts, true}, scalarChanges[:4], 1
		itemFields[hubSide] = "Secret *bool secret\n"
		move("", "", ",via=list"+n)
		a.source[oldSide] += strings.ReplaceAll("func list$ToHub(in []Item$) ([]v2.Item$, error) { return recode[[]v2.Item$](in) }\n"+
			"func list$FromHub(in []v2.Item$) ([]Item$, error) { return recode[[]Item$](slices.DeleteFunc(in, func(x v2.Item$) bool { return x.GetSecret() })) }\n\n", "$", n)
	}
	for s := range side(2) {
		itemFields[s] += "Full *bool full\n"
		if c.ids[s] != "" {
			itemFields[s] += "// +required\nID *string " + c.ids[s] + "\n"
		}
		if keyed[s] {
			fields[s] += "// +listType=map\n// +listMapKey=" + c.ids[s] + "\n"
		} else if c.forms[s] == asList && c.forms[1-s] == asSingle {
			fields[s] += "// +nilsafe:key=id\n"
		}
		fields[s] += fmt.Sprintf("C%s %sItem%[1]s c%[1]s\n", n, []string{"[]", "map[string]", "*"}[c.forms[s]])
	}
	c.item = a.structure("Item"+n, itemFields, itemMarkers, pool, 3, depth-1)
	return c
}

// shortField matches a field that has its JSON name in place of a tag.
var shortField = regexp.MustCompile(`(?m)^([A-Z]\w* \S+) ([a-z]\w*)$`)

// randomVersions returns the specs of n kinds, Kind0 and so on, and the source of each
// version. The second half are fit for server-side apply.
func randomVersions(d dice, n int) (specs []structure, source [2]string) {
	a := &api{dice: d}
	for i := range n {
		a.sameParts = i >= n/2
		specs = append(specs, a.structure(fmt.Sprint("Spec", i), [2]string{}, "", scalarChanges, 8, 2))
		for s := range side(2) {
			a.source[s] += fmt.Sprintf("// +kubebuilder:object:root=true\n%stype Kind%d struct {\nmetav1.TypeMeta `json:\",inline\"`\nmetav1.ObjectMeta `json:\"metadata,omitzero\"`\nSpec *Spec%[2]d spec\n}\n\n",
				[]string{"", "// +kubebuilder:storageversion\n"}[s], i)
		}
	}
	const top = "// +groupName=model.example.com\n%s\nimport metav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"\n"
	source[oldSide] = fmt.Sprintf(top, "// +nilsafe:allow=unkeyed-list\n// +nilsafe:allow=apply-loses-item\n// +nilsafe:hub="+scratch.Path+"/v2\npackage v1") + "import (\"encoding/json\"; \"slices\"; \"strings\"; v2 \"" + scratch.Path + "/v2\")\n" +
		"var _, _ = slices.Max[[]int], v2.Box{}\n" + sharedOldFuncs + a.source[oldSide]
	source[hubSide] = fmt.Sprintf(top, "package v2") + sharedHubTypes + a.source[hubSide]
	for s := range source {
		source[s] = shortField.ReplaceAllString(source[s], "$1 `json:\"$2,omitzero\"`")
	}
	return specs, source
}
