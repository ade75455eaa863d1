package state

import (
	"cmp"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// ranked is a row of a scanned store. A rank of noRank is NULL.
type ranked struct{ prefix, rank, name int64 }

const noRank = -99

// scanFixture is a Multiset of ranked rows beside its model.
type scanFixture struct {
	*testing.T
	random    *rand.Rand
	shape     *Multiset
	rankType  types.Type
	direction Direction
	store     *Store
	copies    map[int64]map[ranked]int64
}

func (f *scanFixture) batchOf(rows []ranked) *vector.Batch {
	batch := vector.NewBatch([]types.Type{types.Text, f.rankType, types.Int8}, 0)
	for _, row := range rows {
		batch.Columns[0].AppendString(fmt.Sprintf("%03d%s", row.name, strings.Repeat("x", 40)))
		switch {
		case row.rank == noRank:
			batch.Columns[1].AppendNull()
		case f.rankType == types.Float8:
			batch.Columns[1].AppendFloat(float64(row.rank))
		default:
			batch.Columns[1].AppendInt(row.rank)
		}
		batch.Columns[2].AppendInt(row.prefix)
		batch.Len++
	}
	return batch
}

// randomRow favours a few prefixes, so that they outgrow what a scan caches.
func (f *scanFixture) randomRow() ranked {
	row := ranked{f.random.Int64N(1 << f.random.IntN(9)), f.random.Int64N(600) - 90, f.random.Int64N(3)}
	if f.random.IntN(30) == 0 {
		row.rank = noRank
	}
	return row
}

// write adds a copy of some rows, and removes others.
func (f *scanFixture) write() {
	var (
		rows    []ranked
		weights []int8
	)
	for range 1 << f.random.IntN(11) {
		row, weight := f.randomRow(), int8(1)
		if f.copies[row.prefix] == nil {
			f.copies[row.prefix] = map[ranked]int64{}
		}
		if f.copies[row.prefix][row] > 0 && f.random.IntN(4) > 0 {
			weight = -1
		}
		if f.copies[row.prefix][row] += int64(weight); f.copies[row.prefix][row] == 0 {
			delete(f.copies[row.prefix], row)
		}
		rows, weights = append(rows, row), append(weights, weight)
	}
	batch := f.batchOf(rows)
	batch.Weights = weights
	for i, own := range f.store.Route(f.shape.Keys(batch), batch.Len).Rows {
		_, err := f.store.Partitions()[i].AddCopies(f.shape.Net(batch.Gather(own)))
		must(f.T, err)
	}
}

func (f *scanFixture) compareRanks(a, b ranked) int {
	switch {
	case a.rank == b.rank:
		return 0
	case a.rank == noRank || b.rank == noRank:
		if (a.rank == noRank) == f.direction.NullsFirst {
			return -1
		}
		return 1
	case f.direction.Descending:
		return cmp.Compare(b.rank, a.rank)
	default:
		return cmp.Compare(a.rank, b.rank)
	}
}

// expected returns what a seek finds for one start.
func (f *scanFixture) expected(seek Seek, start ranked) (rows []ranked) {
	sign := 1
	if seek.Backward {
		sign = -1
	}
	for row := range f.copies[start.prefix] {
		if order := sign * f.compareRanks(row, start); len(seek.Keys) == 1 || order > 0 || order == 0 && !seek.Exclusive {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b ranked) int { return sign * cmp.Or(f.compareRanks(a, b), cmp.Compare(a.name, b.name)) })
	if seek.Limit > 0 {
		return rows[:min(len(rows), seek.Limit)]
	}
	return rows
}

func (f *scanFixture) scan() {
	starts := make([]ranked, 1+f.random.IntN(12))
	for i := range starts {
		starts[i] = f.randomRow()
	}
	keys := f.shape.Keys(f.batchOf(starts))[:1+f.random.IntN(2)]
	for i, own := range f.store.Route(keys, len(starts)).Rows {
		seek := Seek{
			Keys: vector.GatherAll(keys, own), Len: len(own), Exclusive: len(keys) > 1 && f.random.IntN(2) == 0,
			Backward: f.random.IntN(2) == 0, Limit: f.random.IntN(2) * f.random.IntN(20),
		}
		var (
			want   []ranked
			owners []int32
		)
		for owner, start := range own {
			rows := f.expected(seek, starts[start])
			want, owners = append(want, rows...), append(owners, slices.Repeat([]int32{int32(owner)}, len(rows))...)
		}
		f.check(f.store.Partitions()[i], seek, want, owners)
	}
}

func (f *scanFixture) check(p *Partition, seek Seek, want []ranked, wantOwners []int32) {
	for scanner := p.Scan(seek); ; {
		limit := 1 << f.random.IntN(10)
		rows, owners, err := scanner.Next(limit)
		if must(f.T, err); rows == nil {
			break
		}
		if rows.Len > min(limit, len(want)) || !slices.Equal(owners, wantOwners[:rows.Len]) {
			f.Fatalf("%+v gave rows for %v, want at most %d of %v", seek, owners, limit, wantOwners)
		}
		got, expected := f.shape.Batch(rows.Keys, rows.Len), f.batchOf(want[:rows.Len])
		for i, row := range want[:rows.Len] {
			if !vector.IdenticalRows(got.Columns, i, expected.Columns, i) || rows.Values[0].Ints[i] != f.copies[row.prefix][row] {
				f.Fatalf("%+v did not give %v next", seek, row)
			}
		}
		want, wantOwners = want[rows.Len:], wantOwners[rows.Len:]
		// A write between chunks must not disturb the scan.
		n, _ := slices.BinarySearch(owners, owners[0]+1)
		_, err = p.AddCopies(Delta{vector.GatherAll(rows.Keys, vector.Sequence(0, n)), make([]int64, n)})
		must(f.T, err)
	}
	if len(want) > 0 {
		f.Fatalf("%+v missed %v", seek, want)
	}
}

func TestScansMatchASortedModelWithAnyMemory(t *testing.T) {
	for seed := range 12 {
		f := &scanFixture{
			T: t, random: rand.New(rand.NewPCG(uint64(seed), 9)), rankType: []types.Type{types.Int8, types.Int8, types.Float8}[seed/4],
			direction: Direction{Descending: seed&1 != 0, NullsFirst: seed&2 != 0}, copies: map[int64]map[ranked]int64{},
		}
		columns := []types.Column{{Name: "name", Type: types.Text}, {Name: "rank", Type: f.rankType}, {Name: "prefix", Type: types.Int8}}
		f.shape = NewMultiset(columns, []int{2}, []OrderedColumn{{1, f.direction}})
		db, err := checkpoint.Open(checkpoint.Options{Dir: "data", FS: vfs.NewMem(), Memory: 8 << 20, Logger: slog.New(slog.DiscardHandler)})
		must(t, err)
		stats := EmptyStats(1 + seed%2)
		for batch := range 10 {
			if batch == 0 || f.random.IntN(3) == 0 {
				f.store = Open(storeID, f.shape.Schema("rows"), stats, NewBudget([]int64{1, 600 << 10, 1 << 30}[seed%3]))
			}
			snapshot := db.Snapshot()
			txn := db.Begin(snapshot)
			f.store.Begin(txn, NoHistory)
			for range 1 + f.random.IntN(6) {
				f.scan()
				f.write()
				f.scan()
			}
			outcome, err := f.store.End()
			must(t, err)
			must(t, txn.Commit())
			txn.Close()
			snapshot.Close()
			stats = outcome.Stats
		}
		must(t, db.Close())
	}
}

func TestAMultisetGivesEachKeyItsOwnName(t *testing.T) {
	columns := []types.Column{{Name: "id", Type: types.Int8}, {Name: "_copies", Type: types.Float8}, {Name: "id", Type: types.Int8}}
	got := types.Names(NewMultiset(columns, []int{2, 2}, nil).Schema("left").Keys)
	if want := []string{"id", "id_2", "id_3", "_copies_2", "_spelling"}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}
