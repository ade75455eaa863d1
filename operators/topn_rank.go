package operators

import "math"

// placing is where the copies of one row stand in their partition.
type placing struct {
	// before counts the rows ahead of the first copy, and rank is that copy's.
	before, rank int64
	// copies is how many of them are within the limit, the offset included.
	copies int64
}

// ranker places a partition's rows, as they come in order.
type ranker struct {
	by Ranking
	// last is the greatest rank that is kept.
	last       int64
	rows, rank int64
	// tied says that the next row is a peer of the one before.
	tied bool
}

func (n *TopN) newRanker() ranker {
	if n.unlimited() {
		return ranker{by: n.Ranking, last: math.MaxInt64}
	}
	return ranker{by: n.Ranking, last: n.Offset + n.Limit}
}

func (n *TopN) unlimited() bool { return n.Limit == NoLimit || n.Limit >= math.MaxInt64-n.Offset }

// full reports whether the limit leaves no room for another group of peers.
func (r *ranker) full() bool {
	if r.by == ByDenseRank {
		return r.rank >= r.last
	}
	return r.rows >= r.last
}

// done reports whether no more rows can be kept.
func (r *ranker) done() bool { return r.full() && (r.by == ByRowNumber || !r.tied) }

func (r *ranker) place(copies int64) placing {
	if copies == 0 || r.done() {
		return placing{}
	}
	switch {
	case r.by == ByRowNumber:
		r.rank, copies = r.rows+1, min(copies, r.last-r.rows)
	case r.tied:
	case r.by == ByRank:
		r.rank = r.rows + 1
	default:
		r.rank++
	}
	placed := placing{r.rows, r.rank, copies}
	r.rows, r.tied = r.rows+copies, true
	return placed
}

// shown is a row's part of the output: a copy for each number in [from, to). A copy's rank is its
// number if rows are numbered, and else rank.
type shown struct{ from, to, rank int64 }

func (n *TopN) numbersRows() bool { return n.Ranking == ByRowNumber && n.RankName != "" }

func (n *TopN) show(p placing) shown {
	skipped := min(max(n.Offset-p.before, 0), p.copies)
	switch {
	case n.numbersRows():
		return shown{from: p.rank + skipped, to: p.rank + p.copies}
	case n.RankName != "":
		return shown{to: p.copies - skipped, rank: p.rank}
	default:
		return shown{to: p.copies - skipped}
	}
}

// without returns the copies that another showing of the row lacks.
func (s shown) without(other shown) [2]shown {
	if s.rank != other.rank {
		return [2]shown{s}
	}
	return [2]shown{{s.from, min(s.to, other.from), s.rank}, {max(s.from, other.to), s.to, s.rank}}
}
