package planner

import (
	"fmt"
	"slices"

	"github.com/streamdb/streamdb/operators"
)

// properties are what is known of a node's output. The first two mean what they do in a Relation.
type properties struct {
	appendOnly bool
	key        []int
	columns    []timeFacts
}

// timeFacts are what is known of one column. They follow the column wherever it is copied.
type timeFacts struct {
	role TimeRole
	// window is 0, or a number shared by the bounds of one window. Each of those determines the
	// others, and they close at the same moment.
	window int
	isEnd  bool
}

// roles returns the Times of a Plan.
func (p properties) roles() []TimeRole {
	roles := make([]TimeRole, len(p.columns))
	for i, column := range p.columns {
		roles[i] = column.role
	}
	if !slices.ContainsFunc(roles, func(role TimeRole) bool { return role != NoTime }) {
		return nil
	}
	return roles
}

// project returns the properties of an output whose columns copy the given ones. Any other is absent.
func (p properties) project(copied []int) properties {
	out := properties{appendOnly: p.appendOnly, columns: make([]timeFacts, len(copied))}
	for i, source := range copied {
		if source != absent {
			out.columns[i] = p.columns[source]
		}
	}
	if p.key == nil {
		return out
	}
	key := []int{}
	for _, column := range p.key {
		i := slices.Index(copied, column)
		if window := p.columns[column].window; i == absent && window != 0 {
			i = slices.IndexFunc(out.columns, func(other timeFacts) bool { return other.window == window })
		}
		if i == absent {
			return out
		}
		if !slices.Contains(key, i) {
			key = append(key, i)
		}
	}
	out.key = key
	return out
}

// analysis derives properties, and settles the fields of each Window and Aggregate that depend on them.
// It must match the operators, which pass a watermark on only where they copy its column.
type analysis struct {
	inputs      []Input
	emitOnClose bool
	windows     int
}

func (a *analysis) derive(node operators.Node) properties {
	switch n := node.(type) {
	case *operators.Scan:
		return a.relation(a.inputs[n.Input].Relation).project(a.inputs[n.Input].Columns)
	case *operators.Values:
		return properties{appendOnly: true, columns: make([]timeFacts, len(n.Output))}
	case *operators.Filter:
		return a.derive(n.Input)
	case *operators.Project:
		return a.derive(n.Input).project(sources(n.Exprs))
	case *operators.Window:
		return a.window(n)
	case *operators.Aggregate:
		return a.aggregate(n)
	case *operators.Sort, *operators.Limit:
		known := a.derive(n.Inputs()[0])
		for i := range known.columns {
			known.columns[i].role = NoTime
		}
		return known
	default:
		panic(fmt.Sprintf("planner: cannot analyse %T", node))
	}
}

// relation takes each bound for that of a different window, since a Relation does not say which belong together.
func (a *analysis) relation(r *Relation) properties {
	known := properties{appendOnly: r.AppendOnly, key: r.Key, columns: make([]timeFacts, len(r.Columns))}
	for i, role := range r.Times {
		known.columns[i].role = role
		if role == WindowBound {
			a.windows++
			known.columns[i].window, known.columns[i].isEnd = a.windows, r.Columns[i].Name == "window_end"
		}
	}
	return known
}

func (a *analysis) window(n *operators.Window) properties {
	known := a.derive(n.Input)
	a.windows++
	bound := timeFacts{window: a.windows}
	if n.Closes = known.columns[n.Time].role != NoTime; n.Closes {
		bound.role = WindowBound
	}
	end, endColumn := bound, len(known.columns)+1
	end.isEnd = true
	known.columns = append(known.columns, bound, end, bound)
	if known.key != nil && n.Spec.PerRow() > 1 {
		known.key = append(known.key, endColumn)
	}
	return known
}

func (a *analysis) aggregate(n *operators.Aggregate) properties {
	input := a.derive(n.Input)
	keys := elements(input.columns, n.Keys)
	n.Retracts, n.WindowKey = !input.appendOnly, operators.NoWindowKey
	for i, key := range keys {
		if key.role == WindowBound && (n.WindowKey == operators.NoWindowKey || key.isEnd && !keys[n.WindowKey].isEnd) {
			n.WindowKey = i
		}
	}
	n.EmitOnClose = a.emitOnClose && n.WindowKey != operators.NoWindowKey
	for i, key := range keys {
		if n.WindowKey == operators.NoWindowKey || key.window != keys[n.WindowKey].window {
			keys[i].role = NoTime
		}
	}
	return properties{
		appendOnly: n.EmitOnClose,
		key:        sequence(len(keys)),
		columns:    append(keys, make([]timeFacts, len(n.Calls))...),
	}
}
