package planner

import (
	"slices"
	"strings"
	"time"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/operators/windows"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/parser"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// maxWindowDays bounds a size, slide or offset, so that sums of them cannot overflow.
const maxWindowDays = 1_000_000

const microsPerDay = int64(24 * time.Hour / time.Microsecond)

// windowFunction is TUMBLE or HOP. Only its last parameter is optional.
type windowFunction struct {
	name       string
	parameters []string
}

var (
	tumble = windowFunction{"TUMBLE", []string{"rel", "ts", "size", "window_offset"}}
	hop    = windowFunction{"HOP", []string{"rel", "ts", "slide", "size", "window_offset"}}
)

// misuse returns an error whose hint shows how to call the function.
func (f windowFunction) misuse(code sqlerr.Code, format string, args ...any) *sqlerr.Error {
	last := len(f.parameters) - 1
	return sqlerr.New(code, format, args...).
		WithHint("Write %s(%s [, %s]).", f.name, strings.Join(f.parameters[:last], ", "), f.parameters[last])
}

// match returns the arguments by the names of their parameters.
func (f windowFunction) match(args []callArgument) (map[string]*pg.Node, error) {
	matched := map[string]*pg.Node{}
	for i, arg := range args {
		switch {
		case arg.name == "time_zone":
			return nil, sqlerr.Unsupported("time_zone in %s", f.name).
				WithHint("Shift the windows by a fixed amount with window_offset.").At(arg.location)
		case arg.name == "" && i >= len(f.parameters):
			return nil, f.misuse(sqlerr.UndefinedFunction, "too many arguments for %s", f.name).At(arg.location)
		case arg.name == "":
			arg.name = f.parameters[i]
		case !slices.Contains(f.parameters, arg.name):
			return nil, f.misuse(sqlerr.UndefinedFunction, `%s has no argument "%s"`, f.name, arg.name).At(arg.location)
		case matched[arg.name] != nil:
			return nil, repeatedArgument(arg)
		}
		matched[arg.name] = arg.value
	}
	for _, name := range f.parameters[:len(f.parameters)-1] {
		if matched[name] == nil {
			return nil, f.misuse(sqlerr.UndefinedFunction, `%s needs the argument "%s"`, f.name, name)
		}
	}
	return matched, nil
}

// window binds a call of f. The result goes by the name of its input. Its three new columns hide any
// of the same names, so that the windows of a view can be put into larger ones.
func (b *binder) window(f windowFunction, written []callArgument) (source, error) {
	args, err := f.match(written)
	if err != nil {
		return source{}, err
	}
	input, err := b.windowInput(f, args["rel"])
	if err != nil {
		return source{}, err
	}
	node := &operators.Window{Input: input.node}
	if node.Time, err = timeColumn(f, input.tables, args["ts"]); err != nil {
		return source{}, err
	}
	if node.Spec, err = b.windowSpec(f, args); err != nil {
		return source{}, err
	}
	out := input.tables.tables[0]
	out.key, out.columns = nil, slices.Clone(out.columns)
	for _, added := range newTable("", "", node.Columns()).columns[len(input.node.Columns()):] {
		out.columns = append(slices.DeleteFunc(out.columns, func(c tableColumn) bool { return c.Name == added.Name }), added)
	}
	return source{node, namespaceOf(b, out)}, nil
}

func (b *binder) windowInput(f windowFunction, node *pg.Node) (source, error) {
	if link := node.GetSubLink(); link.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK {
		return b.subquery(link.Subselect)
	}
	parts, location := words(node.GetColumnRef().GetFields()), scalar.Location(node)
	if len(parts) == 0 || len(parts) > 2 || slices.Contains(parts, "") {
		return source{}, f.misuse(sqlerr.SyntaxError,
			"the first argument of %s must be the name of a relation, or a subquery in parentheses", f.name).At(location)
	}
	name := parser.Name{Name: parts[len(parts)-1], Location: location}
	if len(parts) == 2 {
		name.Schema = parts[0]
	}
	return b.relation(name)
}

func timeColumn(f windowFunction, tables namespace, node *pg.Node) (int, error) {
	const hint = "Compute the time in a generated column of the stream, or in a subquery."
	switch {
	case slices.Equal(words(node.GetFuncCall().GetFuncname()), []string{"descriptor"}):
		return 0, f.misuse(sqlerr.FeatureNotSupported, "DESCRIPTOR is not supported").At(scalar.Location(node))
	case node.GetColumnRef() == nil:
		return 0, sqlerr.New(sqlerr.SyntaxError, "the second argument of %s must be the name of a column", f.name).
			WithHint(hint).At(scalar.Location(node))
	}
	column, err := tables.resolve(node.GetColumnRef())
	if err == nil && !column.Type.IsTimestamp() {
		err = notATimestamp(f.name, column.Column).WithHint(hint).At(scalar.Location(node))
	}
	return column.index, err
}

func notATimestamp(construct string, column types.Column) *sqlerr.Error {
	return sqlerr.New(sqlerr.DatatypeMismatch, `%s needs a timestamp or timestamptz column, but "%s" is of type %s`,
		construct, column.Name, column.Type)
}

func (b *binder) windowSpec(f windowFunction, args map[string]*pg.Node) (windows.Spec, error) {
	lengths, known := map[string]int64{}, true
	for _, name := range f.parameters[2:] {
		node := args[name]
		if node == nil {
			continue
		}
		micros, isNull, err := b.windowLength(name+" of "+f.name, node)
		switch {
		case err != nil:
			return windows.Spec{}, placed(err, node)
		case isNull && b.env.Describing:
			known = false
		case isNull:
			return windows.Spec{}, placed(sqlerr.New(sqlerr.NullValueNotAllowed, "%s of %s must not be null", name, f.name), node)
		case micros <= 0 && name != "window_offset":
			return windows.Spec{}, placed(sqlerr.New(sqlerr.InvalidParameterValue, "%s of %s must be positive", name, f.name), node)
		}
		lengths[name] = micros
	}
	spec := windows.Spec{Slide: lengths["slide"], Size: lengths["size"], Offset: lengths["window_offset"]}
	if args["slide"] == nil {
		spec.Slide = spec.Size
	}
	switch {
	case !known:
		// A parameter has no value yet, and a plan that is only described never runs.
		return windows.Spec{Slide: 1, Size: 1}, nil
	case spec.Slide > spec.Size:
		return spec, placed(f.misuse(sqlerr.InvalidParameterValue, "slide of HOP must not be greater than its size").
			WithDetail("Rows between two windows would fall in none."), args["slide"])
	case spec.PerRow() > windows.MaxPerRow:
		return spec, placed(sqlerr.New(sqlerr.ProgramLimitExceeded, "HOP would put each row in %d windows", spec.PerRow()).
			WithHint("The most is %d. Use a longer slide or a shorter size.", windows.MaxPerRow), args["slide"])
	}
	return spec, nil
}

// windowLength evaluates an interval to microseconds, with days of 24 hours.
func (b *binder) windowLength(what string, node *pg.Node) (micros int64, isNull bool, err error) {
	e, err := scalar.Bind(b.env, functionScope, node)
	if err != nil {
		return 0, false, err
	}
	if t := e.Type(); t != types.Unknown && t != types.Interval {
		return 0, false, sqlerr.New(sqlerr.DatatypeMismatch, "%s must be type interval, not type %s", what, t.Base()).
			WithHint("Write a length of time as in INTERVAL '10 seconds'.")
	}
	value, err := scalar.Value(b.env, e, types.Interval)
	if err != nil || value.IsNull(0) {
		return 0, err == nil, err
	}
	interval := datetime.IntervalOf(value.Bytes(0))
	days, wholeDays := int64(interval.Days), interval.Micros/microsPerDay
	switch {
	case interval.Months != 0:
		return 0, false, sqlerr.Unsupported("an interval of months or years as the %s", what).
			WithHint("Give it in days, or group by date_trunc('month', ...) instead.")
	case max(days, -days)+max(wholeDays, -wholeDays) > maxWindowDays:
		return 0, false, sqlerr.New(sqlerr.IntervalFieldOverflow, "%s must be at most %d days", what, maxWindowDays)
	}
	return days*microsPerDay + interval.Micros, false, nil
}
