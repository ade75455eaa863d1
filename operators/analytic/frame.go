package analytic

import (
	"strings"
	"time"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// Mode is what a frame's offsets count.
type Mode uint8

// The modes.
const (
	Range Mode = iota
	Rows
	Groups
)

func (m Mode) String() string { return [...]string{"RANGE", "ROWS", "GROUPS"}[m] }

// BoundKind is where a frame starts or ends.
type BoundKind uint8

// The kinds of bound.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

func (k BoundKind) String() string {
	return [...]string{"UNBOUNDED PRECEDING", "PRECEDING", "CURRENT ROW", "FOLLOWING", "UNBOUNDED FOLLOWING"}[k]
}

// Bound is one end of a frame.
type Bound struct {
	Kind BoundKind
	// Offset, for Preceding and Following, is the one-row value of what BindOffset returned.
	Offset *vector.Vector
}

// Frame is the rows that a function sees from each row. It has no EXCLUDE: the planner refuses that.
type Frame struct {
	mode       Mode
	start, end Bound
	zone       *time.Location
}

// DefaultFrame returns RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW.
func DefaultFrame() Frame { return Frame{end: Bound{Kind: CurrentRow}} }

// BindOffset casts a frame's offset to the type that it needs, given the types of the ORDER BY.
// The caller checks that it is constant, and computes it.
func BindOffset(ctx *functions.Context, mode Mode, order []types.Type, offset expr.Expr) (expr.Expr, error) {
	given := offset.Type().Base()
	if mode != Range {
		if !functions.CanCast(given, types.Int8, functions.Assignment) {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "argument of %s must be type bigint, not type %s", mode, given)
		}
		return ctx.Cast(offset, types.Int8, functions.Assignment)
	}
	if len(order) != 1 {
		return nil, sqlerr.New(sqlerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	}
	const refusal = "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s"
	var wanted types.Type
	switch column := order[0].Base(); {
	case column.IsInteger():
		wanted = types.Int8
	case column.IsFloat():
		wanted = types.Float8
	case column == types.Numeric:
		wanted = types.Numeric
	case column.IsTimestamp() || column == types.Date || column == types.Time || column == types.Interval:
		wanted = types.Interval
	default:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, refusal, column)
	}
	if !functions.CanCast(given, wanted, functions.Implicit) {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, refusal+" and offset type %s", order[0].Base(), given).
			WithHint("Cast the offset value to an appropriate type.")
	}
	return ctx.Cast(offset, wanted, functions.Implicit)
}

// NewFrame checks a frame whose bounds the grammar has accepted, given the types of the ORDER BY.
// Days and months of a timestamptz are counted in zone.
func NewFrame(mode Mode, start, end Bound, order []types.Type, zone *time.Location) (Frame, error) {
	if mode == Groups && len(order) == 0 {
		return Frame{}, sqlerr.New(sqlerr.WindowingError, "GROUPS mode requires an ORDER BY clause")
	}
	for i, bound := range []Bound{start, end} {
		var err error
		switch which := [...]string{"starting", "ending"}[i]; {
		case bound.Offset == nil:
		case bound.Offset.IsNull(0):
			err = sqlerr.New(sqlerr.NullValueNotAllowed, "frame %s offset must not be null", which)
		case mode == Range:
			err = checkRangeOffset(order[0], bound.Offset)
		case bound.Offset.Ints[0] < 0:
			err = sqlerr.New(sqlerr.InvalidFrameSize, "frame %s offset must not be negative", which)
		}
		if err != nil {
			return Frame{}, err
		}
	}
	return Frame{mode, start, end, zone}, nil
}

// String spells the frame as SQL does.
func (f Frame) String() string {
	words := []string{f.mode.String(), "BETWEEN", f.start.String(), "AND", f.end.String()}
	return strings.Join(words, " ")
}

func (b Bound) String() string {
	if b.Offset == nil {
		return b.Kind.String()
	}
	return string(format.TextPrinter(b.Offset.Type, time.UTC)(nil, b.Offset, 0)) + " " + b.Kind.String()
}
