package convplan

import (
	"cmp"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// compareDefaults warns of paired fields that read as different values when they are unset.
func (pl *planner) compareDefaults(k *Kind) {
	for _, p := range k.Fields {
		old, hub := p.Fields[Spoke], p.Fields[Hub]
		if old.Unset() == nil && hub.Unset() == nil || old.Allows(finding.DefaultDiffers) ||
			hub.Allows(finding.DefaultDiffers) {
			continue
		}
		var values [2]any
		texts := [2]string{"nothing", "nothing"}
		for side, f := range p.Fields {
			if v := f.Unset(); v != nil {
				values[side] = server.Decode([]byte(server.JSON(v.Data)))
				texts[side] = v.String()
			}
		}
		converted := simulation{pl.api, Spoke}.convert(p.Step, values[Spoke])
		if converted == server.Absent {
			converted = nil
		}
		// Only running the user's functions tells what they make of a value.
		known := !p.callsUser() &&
			(values[Spoke] == nil || server.JSON(values[Spoke]) == "{}" || !p.reaches((*Step).callsUser))
		if known && !sameOrZero(converted, values[Hub]) {
			pl.api.Diags.Addf(finding.DefaultDiffers.Severity, old.Pos(),
				"%s: unset, it reads as %s here and as %s in the hub, so an object changes meaning with its version; "+
					"give both the same default or fallback [%s]", cmp.Or(old.Path, old.JSON), texts[Spoke], texts[Hub],
				finding.DefaultDiffers)
		}
	}
}

// sameOrZero takes no value for the same as a zero, as a getter does.
func sameOrZero(a, b any) bool {
	isZero := func(v any) bool {
		return slices.Contains([]string{"null", "false", "0", `""`, "[]", "{}"}, server.JSON(v))
	}
	return server.Equal(a, b) || (a == nil || b == nil) && isZero(a) && isZero(b)
}
