package state

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/internal/parallel"
	"github.com/streamdb/streamdb/sql/keytable"
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// ResultShape says how the rows of a view that retracts are kept in a store.
//
// With a unique key, that is the store's key, and the other columns are its values. Without one,
// the whole row is the key and its value is the number of copies. If a column is rowcodec.Lossy,
// a hash of the row's exact bytes ends the key, so that 1.0 and 1.00 stay apart.
type ResultShape struct {
	Columns []types.Column
	// Key is nil if there is no unique key.
	Key []int
}

func (r ResultShape) keyColumns() []int {
	if r.Key != nil {
		return r.Key
	}
	return r.columnsExcept(nil)
}

func (r ResultShape) columnsExcept(excluded []int) (columns []int) {
	for column := range r.Columns {
		if !slices.Contains(excluded, column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// Schema declares the store.
func (r ResultShape) Schema() Schema {
	schema := Schema{Name: "result", TimeKey: NoTimeKey, Hashed: len(r.keyColumns())}
	for _, column := range r.keyColumns() {
		schema.Keys = append(schema.Keys, r.Columns[column])
	}
	for _, column := range r.columnsExcept(r.keyColumns()) {
		schema.Values = append(schema.Values, r.Columns[column])
	}
	if r.Key == nil {
		schema.Values = []types.Column{{Name: "_copies", Type: types.Int8}}
		if slices.ContainsFunc(types.Of(r.Columns), rowcodec.Lossy) {
			schema.Keys = append(schema.Keys, types.Column{Name: "_spelling", Type: types.Int8})
		}
	}
	return schema
}

// Read visits the view's rows. The conditions' keys are columns of the view.
func (r ResultShape) Read(snapshot *checkpoint.Snapshot, id checkpoint.ID, conditions []Condition, visit func(*vector.Batch) error) error {
	selection, keys := Everything, r.keyColumns()
	for _, condition := range conditions {
		if condition.Key = slices.Index(keys, condition.Key); condition.Key >= 0 {
			selection.Conditions = append(selection.Conditions, condition)
		}
	}
	return NewReader(snapshot, id, r.Schema()).Rows(selection, func(rows *Rows) error {
		batch := &vector.Batch{Columns: make([]*vector.Vector, len(r.Columns)), Len: rows.Len}
		for i, column := range keys {
			batch.Columns[column] = rows.Keys[i]
		}
		for i, column := range r.columnsExcept(keys) {
			batch.Columns[column] = rows.Values[i]
		}
		if r.Key == nil {
			return visitCopies(batch, rows.Values[0].Ints, visit)
		}
		return visit(batch)
	})
}

func visitCopies(batch *vector.Batch, copies []int64, visit func(*vector.Batch) error) error {
	var rows []int32
	for row, count := range copies {
		for range count {
			if len(rows) == vector.BatchRows {
				if err := visit(batch.Gather(rows)); err != nil {
					return err
				}
				rows = rows[:0]
			}
			rows = append(rows, int32(row))
		}
	}
	return visit(batch.Gather(rows))
}

// Result applies a view's output to its store.
type Result struct {
	shape ResultShape
	store *Store
	// writers serve a result with a key, whose changes say all and so need no read.
	writers []*overwriter
}

// OpenResult returns the result that stats describes.
func OpenResult(id checkpoint.ID, shape ResultShape, stats Stats, budget *Budget) *Result {
	r := &Result{shape: shape, store: Open(id, shape.Schema(), stats, budget)}
	for range stats.Partitions {
		r.writers = append(r.writers, newOverwriter(nil))
	}
	return r
}

// Begin starts a batch, as Store.Begin does.
func (r *Result) Begin(txn *checkpoint.Txn) {
	r.store.Begin(txn, NoHistory)
	for _, w := range r.writers {
		w.txn = txn
	}
}

// Apply applies changes in order. A key's retraction comes before its next insertion.
func (r *Result) Apply(batches []*vector.Batch) error {
	keyColumns, valueColumns := r.shape.keyColumns(), r.shape.columnsExcept(r.shape.keyColumns())
	keys := make([][]*vector.Vector, len(batches))
	routings := make([]Routing, len(batches))
	err := parallel.For(len(batches), func(i int) error {
		keys[i] = batches[i].Pick(keyColumns).Columns
		if len(keys[i]) < len(r.store.layout.Keys) {
			keys[i] = append(keys[i], spellings(batches[i]))
		}
		routings[i] = r.store.Route(keys[i], batches[i].Len)
		return nil
	})
	if err != nil {
		return err
	}
	return parallel.For(len(r.writers), func(partition int) (err error) {
		for i := 0; i < len(batches) && err == nil; i++ {
			if r.shape.Key == nil {
				err = r.store.partitions[partition].countCopies(keys[i], batches[i], routings[i].Rows[partition])
			} else {
				err = r.overwrite(partition, keys[i], batches[i].Pick(valueColumns), routings[i])
			}
		}
		return err
	})
}

func spellings(batch *vector.Batch) *vector.Vector {
	out := vector.New(types.Int8, batch.Len)
	var exact []byte
	for row := range batch.Len {
		exact = rowcodec.AppendValues(exact[:0], batch.Columns, row)
		out.AppendInt(int64(xxh3.Hash(exact)))
	}
	return out
}

func (r *Result) overwrite(partition int, keys []*vector.Vector, values *vector.Batch, routing Routing) error {
	l, out, size := r.store.layout, r.writers[partition], &r.store.partitions[partition].size
	payload := l.payload(keys, values.Columns)
	var key []byte
	for _, row := range routing.Rows[partition] {
		weight := values.Weight(int(row))
		key = l.appendKey(key[:0], groupOf(routing.Hashes[row]), keys, int(row), len(keys))
		out.add(key, weight > 0, payload, int(row))
		size.Rows += int64(weight)
	}
	return out.flushIfFull()
}

// countCopies adds the weights of some rows to the one value of their keys.
func (p *Partition) countCopies(keys []*vector.Vector, batch *vector.Batch, rows []int32) error {
	if len(rows) == 0 {
		return nil
	}
	distinct := keytable.New(p.layout.keyTypes)
	groups := distinct.Intern(keys, rowcodec.Hash(keys, batch.Len), rows, nil)
	copies := make([]int64, distinct.Len())
	for i, row := range rows {
		copies[groups[i]] += int64(batch.Weight(int(row)))
	}
	slots, err := p.Find(distinct.Keys(), distinct.Len())
	if err != nil {
		return err
	}
	existing, stored := p.Existing(slots)
	for i, group := range existing {
		copies[group] += stored[0].Ints[i]
	}
	p.Put(slots, distinct.Keys(), []*vector.Vector{vector.OfInts(types.Int8, copies...)})
	for group, count := range copies {
		if count == 0 {
			p.Delete(slots[group])
		}
	}
	return nil
}

// End finishes a batch. Of a result with a key, the stats count rows but not bytes.
func (r *Result) End() (Stats, error) {
	err := parallel.For(len(r.writers), func(i int) error {
		err := r.writers[i].flush()
		r.writers[i] = newOverwriter(nil)
		return err
	})
	if err != nil {
		return Stats{}, err
	}
	outcome, err := r.store.End()
	return outcome.Stats, err
}

// Close gives the result's memory back.
func (r *Result) Close() { r.store.Close() }
