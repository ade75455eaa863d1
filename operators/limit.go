package operators

import "github.com/streamdb/streamdb/sql/vector"

// limit computes OFFSET and LIMIT for a one-shot query.
type limit struct {
	streaming
	skip, left int64
	out        Sink
}

func (n *Limit) newOperator(_ *Graph, out Sink) (operator, []Sink) {
	l := &limit{skip: n.Offset, left: n.Count, out: out}
	return l, []Sink{l.push}
}

func (l *limit) pull(run func(input int) error) error {
	if l.left == 0 {
		return nil
	}
	return run(0)
}

func (l *limit) push(round []*vector.Batch) error {
	var passed []*vector.Batch
	for _, batch := range round {
		from, to := min(l.skip, int64(batch.Len)), int64(batch.Len)
		if l.left != NoLimit {
			to = from + min(l.left, to-from)
			l.left -= to - from
		}
		l.skip, passed = l.skip-from, append(passed, batch.Slice(int(from), int(to)))
	}
	if err := l.out(passed); err != nil || l.left != 0 {
		return err
	}
	return ErrEnough
}
