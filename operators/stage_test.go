package operators

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// padding makes texts as long as its argument says, and fails on a negative one.
type padding struct{ made, largest atomic.Int64 }

func (p *padding) of(arg expr.Expr) expr.Expr {
	return &expr.Call{Name: "pad", Result: types.Text, Arguments: []expr.Expr{arg}, Kernel: func(f *expr.Frame) {
		f.Out.Offsets = []uint32{0}
		for row, length := range f.Args[0].Ints[:f.Len] {
			expr.CheckWidth(f.Out)
			if f.Out.AppendBytes(make([]byte, max(length, 0))); length < 0 {
				f.Fail(row, errors.New("negative"))
			}
			p.made.Add(max(length, 0))
			if size := int64(len(f.Out.Data)); size > p.largest.Load() {
				p.largest.Store(size)
			}
		}
	}}
}

func lengthOf(arg expr.Expr) expr.Expr {
	return &expr.Call{Name: "length", Result: types.Int8, Arguments: []expr.Expr{arg}, Kernel: func(f *expr.Frame) {
		for row := range f.Len {
			f.Out.AppendInt(int64(len(f.Args[0].Bytes(row))))
		}
	}}
}

const wideLength = 100_000

// wideRows returns narrow rows and then wide ones.
func wideRows(narrow, wide int) (rows []tuple, lengths []float64) {
	for row := range narrow + wide {
		length := float64(row)
		if row >= narrow {
			length += wideLength
		}
		rows, lengths = append(rows, tuple{length, 0, 0}), append(lengths, length)
	}
	return rows, lengths
}

// widePlans each return the first column of their input, by way of a text of that length.
func widePlans(p *padding) map[string]Node {
	scan, text := &Scan{Output: tupleColumns}, p.of(columnRefs(tupleColumns, 0)[0])
	project := func(input Node, e expr.Expr) Node {
		return &Project{Input: input, Exprs: []expr.Expr{e}, Names: []string{"k"}}
	}
	texts := project(scan, text)
	one := &formula{types.Int8, []expr.Expr{lengthOf(text)}, func(tuple) float64 { return 1 }}
	return map[string]Node{
		"nested":   project(scan, lengthOf(expr.Coalesce(text, text))),
		"a column": project(texts, lengthOf(columnRefs(texts.Columns(), 0)[0])),
		"a set's argument": project(&Expand{Input: scan, Calls: []expr.SetCall{countTo{&expr.Call{
			Name: "one", Result: types.Int8, Arguments: []expr.Expr{text},
			Kernel: func(f *expr.Frame) { f.Out.Ints = vector.OfInts(types.Int8, 1).Repeat(0, f.Len).Ints },
		}}}, Names: []string{"n"}}, columnRefs(tupleColumns, 0)[0]),
		"under another kind of expression": project(
			&Expand{Input: scan, Calls: []expr.SetCall{countTo{one}}, Names: []string{"n"}}, columnRefs(tupleColumns, 0)[0]),
	}
}

func TestWideValuesAreComputedAFewAtATime(t *testing.T) {
	var p padding
	rows, want := wideRows(50, 300)
	for name, root := range widePlans(&p) {
		p.largest.Store(0)
		got, _ := answerOf(t, root, 0, rows)
		if expectCells(t, got, want...); p.largest.Load() > expr.WideBytes+2*wideLength {
			t.Errorf("%s: %d bytes were held at once", name, p.largest.Load())
		}
	}
}

func TestAViewOfWideValuesRejectsEachFailedRowOnce(t *testing.T) {
	rows, _ := wideRows(50, 300)
	var want []tuple
	for i, row := range rows {
		if i%7 == 0 {
			row[0] = -1
		} else {
			want = append(want, tuple{row[0]})
		}
	}
	plans := widePlans(&padding{})
	for _, name := range []string{"nested", "a column", "a set's argument"} {
		view := newPlanBed(t).view(plans[name], 1, 0)
		dropped, err := view.step(func() { view.push(0, rows, nil) })
		view.must(err)
		view.result.expect(t, want, name)
		expectCells(t, []int64{dropped.Rejected.Count}, int64(len(rows)-len(want)))
	}
}

func TestAWideBatchIsCancelledPartWay(t *testing.T) {
	var p padding
	rows, _ := wideRows(0, 200*RoundBatches)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := newPlanBed(t).query(ctx, widePlans(&p)["nested"], [][]tuple{rows}, 0, func([]*vector.Batch) error {
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) || p.made.Load() > int64(len(rows))*wideLength/4 {
		t.Fatalf("the error is %v, after %d bytes", err, p.made.Load())
	}
}
