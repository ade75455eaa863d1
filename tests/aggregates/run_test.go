package aggregates

import (
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/parser"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

const plenty = 1 << 30

// database runs views and queries without an engine.
type database struct {
	*checkpoint.DB
	lastID checkpoint.ID
}

func openDatabase(t *testing.T) *database {
	db, err := checkpoint.Open(checkpoint.Options{Dir: "data", FS: vfs.NewMem(), Memory: 64 << 20, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return &database{DB: db}
}

func planQuery(env *scalar.Env, sql string) (*planner.Plan, error) {
	statements, err := parser.Parse(sql)
	if err != nil {
		return nil, err
	}
	node, _ := statements[0].Node.(*pg.Node)
	return planner.Query(env, catalog{}, node.GetSelectStmt())
}

// query runs a one-shot query over some rows of t.
func (db *database) query(t *testing.T, sql string, rows []row, budget int64) (a answer, err error) {
	plan, err := planQuery(&scalar.Env{Zone: time.UTC}, sql)
	if err != nil {
		return a, err
	}
	for _, c := range plan.Root.Columns() {
		a.oids = append(a.oids, c.Type.OID())
	}
	read := func(input int, sink operators.Sink) (err error) {
		for chunk := range slices.Chunk(rows, 1000) {
			if err == nil {
				err = sink([]*vector.Batch{batchOf(t, chunk, plan.Inputs[input].Columns)})
			}
		}
		return err
	}
	scratch := state.NewScratch(db.DB, state.NewBudget(budget))
	defer scratch.Close()
	err = operators.RunQuery(t.Context(), plan.Root, scratch, read, func(round []*vector.Batch) error {
		for _, batch := range round {
			a.rows = append(a.rows, printRows(batch)...)
		}
		return nil
	}, &operators.Dropped{})
	slices.Sort(a.rows)
	return a, err
}

// change is a row with its weight.
type change struct {
	row    row
	weight int8
}

// view runs a view with partitions, memory, batch splits and restarts chosen at random.
type view struct {
	db       *database
	random   *rand.Rand
	plan     *planner.Plan
	declared []operators.StoreDeclaration
	firstID  checkpoint.ID
	stats    []state.Stats
	budget   *state.Budget
	batch    int64
	// stores and graph are nil after a restart.
	stores []*state.Store
	graph  *operators.Graph

	rows []string
	// emitted and rejected count the rows of the last step.
	emitted, rejected int
}

func (db *database) newView(t *testing.T, random *rand.Rand, query string, appendOnly bool) *view {
	statements, err := parser.Parse("CREATE MATERIALIZED VIEW v AS " + query)
	must(t, err)
	create, _ := statements[0].Node.(*parser.CreateView)
	plan, err := planner.View(&scalar.Env{Zone: time.UTC, Stored: true}, catalog{appendOnly}, create)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	v := &view{db: db, random: random, plan: plan, declared: operators.Stores(plan.Root), firstID: db.lastID + 1}
	v.budget, db.lastID = state.NewBudget([]int64{0, plenty}[random.IntN(2)]), db.lastID+checkpoint.ID(len(v.declared))
	v.stats = slices.Repeat([]state.Stats{state.EmptyStats(1 + random.IntN(4))}, len(v.declared))
	t.Cleanup(v.stop)
	return v
}

func (v *view) start() {
	for i, declared := range v.declared {
		v.stores = append(v.stores, state.Open(v.firstID+checkpoint.ID(i), declared.Schema, v.stats[i], v.budget))
	}
	newScratch := func() *state.Scratch { return state.NewScratch(v.db.DB, v.budget) }
	v.graph = operators.NewGraph(v.plan.Root, operators.Resources{Stores: v.stores, Budget: v.budget, NewScratch: newScratch})
}

func (v *view) stop() {
	if v.graph != nil {
		v.graph.Close()
	}
	for _, store := range v.stores {
		store.Close()
	}
	v.graph, v.stores = nil, nil
}

// step commits some changes.
func (v *view) step(t *testing.T, changes []change) error {
	if v.random.IntN(3) == 0 || v.graph == nil {
		v.stop()
		v.start()
	}
	snapshot := v.db.Snapshot()
	defer snapshot.Close()
	txn := v.db.Begin(snapshot)
	defer txn.Close()
	for _, store := range v.stores {
		store.Begin(txn, v.batch)
	}
	dropped := &operators.Dropped{}
	v.emitted = 0
	v.graph.Begin(&operators.Step{Context: t.Context(), First: v.batch == 0, Dropped: dropped, Output: func(round []*vector.Batch) error {
		for _, batch := range round {
			v.receive(t, batch)
		}
		return nil
	}})
	for chunk := range slices.Chunk(changes, 1+v.random.IntN(1+min(len(changes), 2000))) {
		rows, weights := make([]row, len(chunk)), make([]int8, len(chunk))
		for i, c := range chunk {
			rows[i], weights[i] = c.row, c.weight
		}
		batch := batchOf(t, rows, v.plan.Inputs[0].Columns)
		batch.Weights = weights
		if err := v.graph.Push(0, []*vector.Batch{batch}); err != nil {
			return err
		}
	}
	if _, err := v.graph.Finish(nil); err != nil {
		return err
	}
	for i, store := range v.stores {
		outcome, err := store.End()
		must(t, err)
		v.stats[i] = outcome.Stats
	}
	v.batch, v.rejected = v.batch+1, int(dropped.Rejected.Count)
	return txn.Commit()
}

func (v *view) receive(t *testing.T, batch *vector.Batch) {
	for i, line := range printRows(batch) {
		v.emitted++
		switch at, found := slices.BinarySearch(v.rows, line); {
		case batch.Weight(i) > 0:
			v.rows = slices.Insert(v.rows, at, line)
		case found:
			v.rows = slices.Delete(v.rows, at, at+1)
		default:
			t.Fatalf("the view retracts a row that it does not have: %s", line)
		}
	}
}

// storedRows returns the number of rows in all the stores.
func (v *view) storedRows() (rows int64) {
	for _, stats := range v.stats {
		rows += stats.Total().Rows
	}
	return rows
}

// history makes random changes to t.
type history struct {
	random *rand.Rand
	newRow func(id int) row
	live   []row
	nextID int
}

// next returns n changes, of which about the given share are deletions.
func (h *history) next(n int, deletions float64) (changes []change) {
	for range n {
		if len(h.live) > 0 && h.random.Float64() < deletions {
			i, last := h.random.IntN(len(h.live)), len(h.live)-1
			changes = append(changes, change{h.live[i], -1})
			h.live[i], h.live = h.live[last], h.live[:last]
		} else {
			h.nextID++
			h.live = append(h.live, h.newRow(h.nextID))
			changes = append(changes, change{h.live[len(h.live)-1], 1})
		}
	}
	return changes
}

func insertions(rows []row) (changes []change) {
	for _, r := range rows {
		changes = append(changes, change{r, 1})
	}
	return changes
}
