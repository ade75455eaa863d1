package planner

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/operators/analytic"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// The bits of WindowDef.FrameOptions. That for a frame's end is next to the same for its start.
const (
	frameGiven              = 0x1
	frameRows               = 0x4
	frameGroups             = 0x8
	frameUnboundedPreceding = 0x20
	frameUnboundedFollowing = 0x80
	frameCurrentRow         = 0x200
	frameOffsetPreceding    = 0x800
	frameExclusions         = 0x38000
)

// window is what OVER or the WINDOW clause defines.
type window struct {
	partition, sorted []expr.Expr
	// order has a key for each of sorted.
	order    []operators.SortKey
	frame    analytic.Frame
	hasFrame bool
}

func (s *selection) defineWindows(clause []*pg.Node) error {
	s.windows = map[string]*window{}
	for _, node := range clause {
		def := node.GetWindowDef()
		if s.windows[def.Name] != nil {
			return sqlerr.New(sqlerr.WindowingError, `window "%s" is already defined`, def.Name).At(def.Location)
		}
		w, err := s.bindWindow(def)
		if err != nil {
			return sqlerr.From(err).At(def.Location)
		}
		s.windows[def.Name] = w
	}
	return nil
}

// windowOf binds what follows OVER.
func (s *selection) windowOf(def *pg.WindowDef) (w *window, err error) {
	if def.Name != "" {
		w, err = s.namedWindow(def.Name)
	} else {
		w, err = s.bindWindow(def)
	}
	if err != nil {
		return nil, sqlerr.From(err).At(def.Location)
	}
	return w, nil
}

func (s *selection) namedWindow(name string) (*window, error) {
	if w := s.windows[name]; w != nil {
		return w, nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, `window "%s" does not exist`, name)
}

func (s *selection) bindWindow(def *pg.WindowDef) (*window, error) {
	w, err := s.inherited(def)
	if err != nil {
		return nil, err
	}
	scope := s.plain("window definitions")
	for _, node := range def.PartitionClause {
		e, err := scalar.Output(s.env, scope, node)
		if err != nil {
			return nil, err
		}
		w.partition = append(w.partition, e)
	}
	for i, node := range def.OrderClause {
		e, err := scalar.Output(s.env, scope, node.GetSortBy().Node)
		if err != nil {
			return nil, err
		}
		key, err := sortKey(node.GetSortBy(), i)
		if err != nil {
			return nil, err
		}
		w.sorted, w.order = append(w.sorted, e), append(w.order, key)
	}
	w.hasFrame = def.FrameOptions&frameGiven != 0
	w.frame, err = s.bindFrame(def, functions.TypesOf(w.sorted))
	return w, err
}

// inherited returns a copy of the window that a definition starts from, which may be an empty one.
func (s *selection) inherited(def *pg.WindowDef) (*window, error) {
	if def.Refname == "" {
		return &window{}, nil
	}
	base, err := s.namedWindow(def.Refname)
	switch {
	case err != nil:
		return nil, err
	case len(def.PartitionClause) > 0:
		return nil, sqlerr.New(sqlerr.WindowingError, `cannot override PARTITION BY clause of window "%s"`, def.Refname)
	case len(def.OrderClause) > 0 && len(base.order) > 0:
		return nil, sqlerr.New(sqlerr.WindowingError, `cannot override ORDER BY clause of window "%s"`, def.Refname)
	case base.hasFrame:
		err := sqlerr.New(sqlerr.WindowingError, `cannot copy window "%s" because it has a frame clause`, def.Refname)
		if def.Name == "" && len(def.OrderClause) == 0 && def.FrameOptions&frameGiven == 0 {
			err = err.WithHint("Omit the parentheses in this OVER clause.")
		}
		return nil, err
	default:
		return new(*base), nil
	}
}

func (s *selection) bindFrame(def *pg.WindowDef, order []types.Type) (analytic.Frame, error) {
	mode := analytic.Range
	switch {
	case def.FrameOptions&frameExclusions != 0:
		return analytic.Frame{}, sqlerr.Unsupported("EXCLUDE in a window frame")
	case def.FrameOptions&frameRows != 0:
		mode = analytic.Rows
	case def.FrameOptions&frameGroups != 0:
		mode = analytic.Groups
	}
	bounds := []analytic.Bound{{Kind: boundKind(def.FrameOptions)}, {Kind: boundKind(def.FrameOptions >> 1)}}
	for i, node := range []*pg.Node{def.StartOffset, def.EndOffset} {
		if node == nil {
			continue
		}
		var err error
		if bounds[i].Offset, err = s.frameOffset(mode, order, node); err != nil {
			return analytic.Frame{}, err
		}
	}
	// A parameter has no value yet.
	if s.env.Describing && slices.ContainsFunc(bounds, func(b analytic.Bound) bool { return b.Offset != nil && b.Offset.IsNull(0) }) {
		return analytic.DefaultFrame(), nil
	}
	return analytic.NewFrame(mode, bounds[0], bounds[1], order, s.env.Functions().Zone)
}

// boundKind reads the bits of a frame's start.
func boundKind(options int32) analytic.BoundKind {
	switch {
	case options&frameUnboundedPreceding != 0:
		return analytic.UnboundedPreceding
	case options&frameUnboundedFollowing != 0:
		return analytic.UnboundedFollowing
	case options&frameCurrentRow != 0:
		return analytic.CurrentRow
	case options&frameOffsetPreceding != 0:
		return analytic.Preceding
	default:
		return analytic.Following
	}
}

func (s *selection) frameOffset(mode analytic.Mode, order []types.Type, node *pg.Node) (*vector.Vector, error) {
	e, err := scalar.Bind(s.env, rowScope{s.tables, "window " + mode.String()}, node)
	if err != nil {
		return nil, err
	}
	if e, err = analytic.BindOffset(s.env.Functions(), mode, order, e); err != nil {
		// That one is about the ORDER BY.
		if sqlerr.From(err).Code == sqlerr.WindowingError {
			return nil, err
		}
		return nil, sqlerr.From(err).At(scalar.Location(node))
	}
	if err := checkConstant(e, mode.String(), scalar.Location(node)); err != nil {
		return nil, err
	}
	return scalar.Value(s.env, e, e.Type())
}
