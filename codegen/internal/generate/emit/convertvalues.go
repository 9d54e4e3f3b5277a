package emit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/convplan"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// A casesKey is the text of a function that converts by +nilsafe:value markers.
type casesKey string

// casesFunction names the function of a Values step, and has it printed once.
func (c *converter) casesFunction(t transfer, step *convplan.Step) string {
	from, to := c.typ(t.from), c.typ(model.Deref(t.to))
	body := fmt.Sprintf("(in %s) (out %s, ok bool) {\nswitch in {\n", from, to)
	for _, k := range step.Cases[c.from] {
		body += fmt.Sprintf("case %#v:\nreturn %#v, true\n", k.From, k.To)
	}
	if step.OthersStay[c.from] {
		body += fmt.Sprintf("}\nreturn %s, true\n}\n", c.cast("in", t.from, model.Deref(t.to)))
	} else {
		body += "}\nreturn out, false\n}\n"
	}
	key := casesKey(body)
	if c.cases[key] == "" {
		field := strings.ReplaceAll(t.place[strings.LastIndexByte(t.place, '.')+1:], "[%v]", "")
		name := c.unique("convert" + upper(nonLetters.ReplaceAllString(field, "")+"Value") + c.from.Suffix())
		c.cases[key] = name
		c.queue = append(c.queue, func() {
			c.p("// %s reports false for a value that has no counterpart.\nfunc %[1]s%s", name, body)
		})
	}
	return c.cases[key]
}

// join calls the user's function with several fields, or with pointers.
func (c *converter) join(j *convplan.Join) {
	signature := j.Signatures[c.from]
	// A plain field without omitempty is always there, though its zero may be all
	// that a partial object has. If the function refuses that, nothing was declared.
	var present, declared, args, places []string
	always := false
	for _, path := range j.Paths[c.from] {
		holders, _ := variable("in").parents(path)
		src, f := variable("in").at(path), path.Last()
		conditions, _, _ := c.present(src, f)
		conditions = append(compare(holders, "!="), conditions...)
		always = always || len(conditions) == 0
		present = append(present, strings.Join(conditions, " && "))
		declared = append(declared,
			strings.Join(append(compare(holders, "!="), c.isZero(src, f.Type(), false)), " && "))
		places = append(places, convplan.JSONPath(path))
	}
	if always {
		c.p("{")
	} else {
		c.p("if %s {", strings.Join(present, " || "))
	}
	for i, path := range j.Paths[c.from] {
		arg, param := variable(level("arg", i)), signature.Params().At(i).Type()
		args = append(args, arg.text)
		c.p("var %s %s", arg, c.typ(param))
		_, src, t := c.present(variable("in").at(path), path.Last())
		var conditions []string
		if present[i] != "" && len(present) > 1 {
			conditions = present[i : i+1]
		}
		c.when(conditions, func() { // a copy, since the function may keep or change what it is given
			if model.IsPointer(param) {
				c.p("%s = new(%s)", arg, c.typ(t))
				arg = arg.elem()
			}
			c.copyValue(arg, src, t, 0)
		})
	}
	var results []string
	for i := range j.Paths[c.from.Other()] {
		results = append(results, level("result", i))
	}
	c.p("%s, err := %s%s(%s)", strings.Join(results, ", "), j.Via, c.from.Suffix(), strings.Join(args, ", "))
	failure := c.failure(transfer{place: strings.ReplaceAll(strings.Join(places, ";"), "%", "%%")})
	if slices.Equal(present, declared) {
		c.p("if err != nil {\n%s\n}", failure)
	} else {
		c.p("if err != nil && (%s) {\n%s\n}\nif err == nil {", strings.Join(declared, " || "), failure)
		defer c.p("}")
	}
	for i, path := range j.Paths[c.from.Other()] {
		result, t := variable(results[i]), signature.Results().At(i).Type()
		var conditions []string
		if model.IsNilable(t) {
			conditions = compare([]expr{result}, "!=")
		}
		if model.IsPointer(t) {
			result = result.elem()
		}
		value := result.String()
		if model.IsPointer(path.Last().Type()) {
			value = result.addr()
		}
		c.when(conditions, func() {
			c.createParents(variable("out"), path)
			c.p("%s = %s", variable("out").at(path), value)
		})
	}
	c.p("}")
}
