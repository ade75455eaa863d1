package operators

import (
	"slices"
	"strings"

	"github.com/streamdb/streamdb/operators/aggregates"
)

// AggregateCall is one aggregate of an Aggregate. All its columns are the input's.
type AggregateCall struct {
	Func aggregates.Function
	// Arg has the type that Func was bound to, or is NoArg. MoreArgs are the arguments after it.
	Arg      int
	MoreArgs []int
	Name     string
	// Distinct gives Func each value of the arguments once.
	Distinct bool

	// The rest is for an aggregates.Ordered function. Any other is filtered by a NULL argument.

	// Order is the order of its rows. Ties go by the arguments, ascending with NULLs last.
	// With Distinct, it has only arguments.
	Order []SortKey
	// InputOrder takes the rows as they arrive instead. It is for one-shot queries without Distinct.
	InputOrder bool
	// Filtered says to take only the rows in which the column Filter is true.
	Filtered bool
	Filter   int
}

// NoArg is the Arg of count(*).
const NoArg = -1

// Args returns the columns of all the arguments.
func (c AggregateCall) Args() []int {
	if c.Arg == NoArg {
		return nil
	}
	return append([]int{c.Arg}, c.MoreArgs...)
}

// Reads returns every column that the call reads.
func (c AggregateCall) Reads() []int {
	read := c.Args()
	for _, key := range c.Order {
		read = append(read, key.Column)
	}
	if c.Filtered {
		read = append(read, c.Filter)
	}
	return read
}

// Remapped returns the call for an input in which each column i has become moved[i].
func (c AggregateCall) Remapped(moved []int) AggregateCall {
	c.MoreArgs, c.Order = slices.Clone(c.MoreArgs), slices.Clone(c.Order)
	if c.Arg != NoArg {
		c.Arg = moved[c.Arg]
	}
	for i, arg := range c.MoreArgs {
		c.MoreArgs[i] = moved[arg]
	}
	for i, key := range c.Order {
		c.Order[i].Column = moved[key.Column]
	}
	if c.Filtered {
		c.Filter = moved[c.Filter]
	}
	return c
}

// Describe spells the call as SQL, given what to call each column.
func (c AggregateCall) Describe(names []string) string {
	var args, order []string
	for _, arg := range c.Args() {
		args = append(args, names[arg])
	}
	for _, key := range c.Order {
		order = append(order, names[key.Column]+sortModifiers(key))
	}
	inside, orderBy := strings.Join(args, ", "), "ORDER BY "+strings.Join(order, ", ")
	if c.Distinct && !aggregates.ImpliesDistinct(c.Func) {
		inside = "DISTINCT " + inside
	}
	switch set, isSet := c.Func.(aggregates.OrderedSet); {
	case isSet:
		inside = set.DirectArguments() + ") WITHIN GROUP (" + orderBy
	case len(args) == 0:
		inside = "*"
	case len(order) > 0:
		inside += " " + orderBy
	}
	text := c.Func.Name() + "(" + inside + ")"
	if c.Filtered {
		text += " FILTER (WHERE " + names[c.Filter] + ")"
	}
	return text
}

func sortModifiers(key SortKey) string {
	switch {
	case key.Descending && key.NullsFirst:
		return " DESC"
	case key.Descending:
		return " DESC NULLS LAST"
	case key.NullsFirst:
		return " NULLS FIRST"
	default:
		return ""
	}
}
