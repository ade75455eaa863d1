package operators

import (
	"slices"
	"sync/atomic"

	"github.com/streamdb/streamdb/sql/keytable"
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// hashJoin computes a one-shot query's join. It builds a table of the right rows, and probes it with
// the left ones. If the table outgrows the budget, both sides are split into parts, to be joined at the end.
type hashJoin struct {
	*joiner
	// depth counts the times that its rows have been split.
	depth int
	block joinBlock
	built bool
	// early has the left rows that came before the right ones had ended.
	early *state.Tape
	parts []joinPart
}

// joinBlock is right rows that are in memory together.
type joinBlock struct {
	account state.Account
	// The rows are held, until they become the table.
	held      []*vector.Batch
	heldBytes int
	table     *joinTable
	// matched is nil unless right rows can stand alone.
	matched []atomic.Bool
}

// add takes rows, and reports whether the block is full.
func (b *joinBlock) add(batch *vector.Batch) bool {
	// The rows are there twice while they are copied into the table, and their keys afterwards.
	b.held = append(b.held, &vector.Batch{Columns: batch.Columns, Len: batch.Len})
	b.heldBytes += 2*batchBytes(batch) + tableBytesPerRow*batch.Len + vectorBytes*len(batch.Columns)
	return b.account.Set(b.heldBytes)
}

func (b *joinBlock) clear() {
	b.account.Set(0)
	*b = joinBlock{account: b.account}
}

func newHashJoin(j *joiner, depth int) *hashJoin {
	return &hashJoin{joiner: j, depth: depth, block: joinBlock{account: j.graph.resources.Budget.Account()}}
}

func (j *hashJoin) pull(run func(input int) error) error {
	if err := j.pullRight(run); err != nil || !j.endBuild() {
		return err
	}
	if j.early != nil {
		if err := replay(j.early, j.probe); err != nil {
			return err
		}
		j.early.Close()
	}
	if table := j.block.table; table != nil && table.keys.Len() <= maxPassedKeys && j.takesKeys(leftSide) && !j.input(leftSide).ran {
		j.passKeys(leftSide, table.keys)
	}
	return run(leftSide)
}

func (j *hashJoin) pullRight(run func(input int) error) error {
	if kept := j.graph.query.tables[j.Join]; kept != nil {
		j.block.table = kept.table
		return nil
	}
	if j.readsLeftFirst() {
		if err := run(leftSide); err != nil {
			return err
		}
		if needed, err := j.passLeftKeys(); !needed {
			return err
		}
	}
	return run(rightSide)
}

func (j *hashJoin) build(round []*vector.Batch) error {
	if j.built {
		return ErrEnough
	}
	err := j.graph.produce(1, true, func(_ int, emit emitter) error {
		for _, batch := range round {
			batch, err := j.matchable(rightSide, batch, emit)
			if err == nil && batch.Len > 0 {
				err = j.hold(batch)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, j.out)
	if err == nil && !j.emitsPairs() && len(j.Keys) == 0 && j.Condition == nil {
		return ErrEnough // Any row matches all.
	}
	return err
}

func (j *hashJoin) hold(batch *vector.Batch) error {
	switch {
	case j.parts != nil:
		return j.split(rightSide, batch)
	case j.block.add(batch):
		return j.spill()
	default:
		return nil
	}
}

// endBuild follows the last right row, and reports whether the left rows are needed.
func (j *hashJoin) endBuild() bool {
	if j.built = true; j.parts != nil {
		return true
	}
	if j.block.table == nil {
		j.makeTable()
	}
	return j.block.table.rows.Len > 0 || j.standsAlone(leftSide, false)
}

func (j *hashJoin) makeTable() {
	b := &j.block
	if len(b.held) == 0 {
		b.held = append(b.held, vector.NewBatch(j.sides[rightSide].types, 0))
	}
	rows := vector.Concat(b.held)
	b.held = nil
	if b.table = j.newTable(rightSide, rows); j.emitsAlone(rightSide) {
		b.matched = make([]atomic.Bool, rows.Len)
	}
}

func (j *hashJoin) probe(round []*vector.Batch) error {
	switch {
	case !j.built:
		if j.early == nil {
			j.early = j.graph.query.scratch.NewTape(j.sides[leftSide].types)
		}
		return addRound(j.early, round)
	case j.parts != nil:
		for _, batch := range round {
			if err := j.split(leftSide, batch); err != nil {
				return err
			}
		}
		return nil
	}
	return j.graph.produce(len(round), fewRows(round), func(i int, emit emitter) error {
		matched, err := j.match(round[i], emit)
		if err != nil {
			return err
		}
		return j.emitSettled(leftSide, round[i], matched.Has, emit)
	}, j.out)
}

// match emits the pairs of some left rows with the table, and returns the left rows that have any.
// A NULL key that equals nothing finds nothing, since no such row is in the table.
func (j *hashJoin) match(left *vector.Batch, emit emitter) (matched vector.Bitmap, err error) {
	table, keys := j.block.table, left.Pick(j.sides[leftSide].keys).Columns
	slots := table.keys.LookupAll(keys, rowcodec.Hash(keys, left.Len))
	if j.emitsAlone(leftSide) {
		matched = make(vector.Bitmap, (left.Len+63)/64)
	}
	if !j.emitsPairs() && j.Condition == nil {
		for row, slot := range slots {
			if slot != keytable.Missing {
				matched.Set(row)
			}
		}
		return matched, nil
	}
	return matched, table.eachPair(left, slots, func(candidates pairs) error {
		p, failures := j.test(candidates)
		if len(failures) > 0 {
			return failures[0].Err
		}
		for i := 0; i < p.len() && matched != nil; i++ {
			matched.Set(int(p.rows[leftSide][i]))
		}
		for i := 0; i < p.len() && j.block.matched != nil; i++ {
			if flag := &j.block.matched[p.rows[rightSide][i]]; !flag.Load() {
				flag.Store(true)
			}
		}
		if j.emitsPairs() {
			return emit(j.pairOutput(p, nil))
		}
		for _, row := range p.rows[leftSide] {
			slots[row] = keytable.Missing
		}
		return emit(nil)
	})
}

// emitSettled emits those that stand alone of some rows that have met every row of the other side.
func (j *hashJoin) emitSettled(side int, batch *vector.Batch, matched func(row int) bool, emit emitter) error {
	if !j.emitsAlone(side) {
		return nil
	}
	copies, wanted := make([]int64, batch.Len), j.standsAlone(side, true)
	for row := range copies {
		if matched(row) == wanted {
			copies[row] = 1
		}
	}
	return j.emitAlone(side, batch, copies, emit)
}

// settleTable follows the table's last probe.
func (j *hashJoin) settleTable() error {
	if j.block.matched == nil {
		return nil
	}
	return j.graph.produce(1, true, func(_ int, emit emitter) error {
		return j.emitSettled(rightSide, j.block.table.rows, func(row int) bool { return j.block.matched[row].Load() }, emit)
	}, j.out)
}

func (j *hashJoin) finish() error {
	if j.parts != nil {
		return j.joinParts()
	}
	j.keepTable()
	return j.settleTable()
}

// keepTable leaves the table for the next run of a recursive query, if that would build the same.
func (j *hashJoin) keepTable() {
	tables := j.graph.query.tables
	if tables == nil || tables[j.Join] != nil || j.depth > 0 || j.emitsAlone(rightSide) {
		return
	}
	if !slices.ContainsFunc(verticesOf(j.Right), func(v *vertex) bool { return recurs(v.node) }) {
		tables[j.Join], j.block = &joinBlock{account: j.block.account, table: j.block.table}, joinBlock{account: j.graph.resources.Budget.Account()}
	}
}

func (j *hashJoin) close() {
	j.block.clear()
	if j.early != nil {
		j.early.Close()
	}
	for _, part := range j.parts {
		part.close()
	}
}
