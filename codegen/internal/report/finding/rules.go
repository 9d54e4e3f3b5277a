package finding

import (
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
)

// Rule is one kind of finding.
type Rule struct {
	Name     string
	Severity diag.Severity
	Commands Command // those that report it
	Summary  string
}

// Command is a set of subcommands.
type Command int

// The subcommands that report findings.
const (
	Gen Command = 1 << iota
	Check
	Diff
	Vet
	Effect
)

// The rules. Within a severity, findings are listed in this order.
var (
	DefaultReplacesZero = add("default-replaces-zero", diag.Error, Gen|Check,
		"Go omits a declared zero, and the server puts the default in its place.")
	ZeroReplacesDefault = add("zero-replaces-default", diag.Error, Gen|Check,
		"Go writes a zero for an unset field, so the default never applies.")
	RequiredZeroDropped = add("required-zero-dropped", diag.Error, Gen|Check,
		"Go omits a declared zero of a required field, and the server refuses the object.")
	NotInGo = add("not-in-go", diag.Error, Gen|Check,
		"Go has no place for a value, so a typed write deletes it.")
	NotInCRD = add("not-in-crd", diag.Error, Gen|Check,
		"The CRD lacks a field of the Go type, so the server discards its value.")
	ZeroDropped = add("zero-dropped", diag.Warning, Gen|Check,
		"Go omits a declared zero, which then reads as unset.")
	UnsetWritten       = add("unset-written", diag.Warning, Gen|Check, "Go writes a value that nobody declared.")
	WriteThroughGetter = add("write-through-getter", diag.Warning, Check|Vet,
		"A write ends a chain of getters, which may give nil or a copy.")
	Foreign = add("foreign", diag.Note, Check,
		"A struct of another module takes zero and unset for the same.")
	Respelled = add("respelled", diag.Note, Check, "A value may come back in another spelling.")

	Undecodable = add("undecodable", diag.Warning, Gen|Check,
		"The schema admits a value that the Go type cannot decode, so one object fails every list.")
	RefusedFromGo = add("refused-from-go", diag.Warning, Gen|Check,
		"The server refuses what the Go type writes for a legal or unset value.")
	ConstantNotInEnum = add("constant-not-in-enum", diag.Warning, Gen|Check,
		"The enum lacks a constant of the field's type, so the server refuses it.")
	RuleReadsUnset = add("rule-reads-unset", diag.Warning, Gen|Check,
		"A CEL rule reads a field that may be unset, and so fails for want of a key.")

	// gen cannot see a patch that adds the webhook, so it only warns. +nilsafe:allow names NoConversion for both.
	NoConversion = add("no-conversion", diag.Warning, Gen,
		"Served versions differ and nothing converts between them, so the server prunes.")
	Unconverted = add(NoConversion.Name, diag.Error, Check, NoConversion.Summary)

	InvalidAfterConversion = add("invalid-after-conversion", diag.Warning, Gen,
		"A value that is legal in one version is illegal in the other.")
	DefaultDiffers = add("default-differs", diag.Warning, Gen,
		"An unset field reads as one value in this version and as another in the hub.")
	ApplyLosesItem = add("apply-loses-item", diag.Error, Gen, "A server-side apply that removes a list's "+
		"first item loses the next, where the other version has a single value.")
	UnkeyedList = add("unkeyed-list", diag.Error, Gen,
		"An item that is edited in one version loses what only the other holds.")

	Pruned         = add("pruned", diag.Error, Diff, "A stored value vanishes silently.")
	Refused        = add("refused", diag.Error, Diff, "An object that was legal no longer is.")
	DefaultChanged = add("default-changed", diag.Error, Diff,
		"The same manifest is stored, or read, as something else.")
	ResourceChanged = add("resource-changed", diag.Error, Diff,
		"A kind or served version is gone, or the scope, a name or a subresource changed.")
	UpdateRefused = add("update-refused", diag.Warning, Diff, "A new transition rule may refuse updates that passed.")
	MergeChanged  = add("merge-changed", diag.Warning, Diff, "Server-side apply merges a list or map otherwise.")
	Unproven      = add("unproven", diag.Error, Diff, "A change has neither a witness nor a proof of safety.")
	UnusedAllow   = add("unused-allow", diag.Warning, Diff|Effect, "A line of the --allow file accepts nothing.")
	Widened       = add("widened", diag.Note, Diff, "There are new fields or values, which old clients will meet.")

	NilDeref = add("nil-deref", diag.Error, Vet,
		"Code follows an optional pointer, or writes to an optional map, that may be unset.")
	IndexEmpty = add("index-empty", diag.Error, Vet,
		"Code takes a fixed item of a list that a legal object leaves too short.")
	ZeroOverridden = add("zero-overridden", diag.Warning, Vet,
		"Code replaces a declared 0, which it could tell from unset, by another value.")
	AppendToDefault = add("append-to-default", diag.Warning, Vet,
		"Code appends to what a list's getter gives and stores that, the default's items included.")
	NeverRead = add("never-read", diag.Warning, Vet,
		"No code reads this spec field, so its value never takes effect.")

	Crashed      = add("crashed", diag.Error, Effect, "The operator exits, or recovers from a panic, on a legal object.")
	DeclaredLost = add("declared-lost", diag.Error, Effect, "The operator's own write drops or changes a declared value.")
	NeverSettles = add("never-settles", diag.Error, Effect, "The operator keeps changing objects while nothing else does.")
	NotUpdated   = add("not-updated", diag.Error, Effect, "A value counts only when the resource is created.")
	NotUndone    = add("not-undone", diag.Error, Effect, "A value that is taken away stays in a child, or a child stays.")
	ZeroReplaced = add("zero-replaced", diag.Error, Effect, "A number reaches a child, but its 0 gives what unset gives.")
	ChildRefused = add("child-refused", diag.Warning, Effect, "The server refuses a child that a legal object leads to.")
	NoEffect     = add("no-effect", diag.Warning, Effect, "No value of the field changed a child or the status.")
)

var rules []*Rule

func add(name string, severity diag.Severity, commands Command, summary string) *Rule {
	rules = append(rules, &Rule{name, severity, commands, summary})
	return rules[len(rules)-1]
}

// Rules returns those that any of the commands report.
func Rules(commands Command) []*Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r *Rule) bool { return r.Commands&commands == 0 })
}

// Named returns the rule of that name among these, or nil.
func Named(name string, among []*Rule) *Rule {
	if i := slices.IndexFunc(among, func(r *Rule) bool { return r.Name == name }); i >= 0 {
		return among[i]
	}
	return nil
}

func (r *Rule) String() string { return r.Name }
