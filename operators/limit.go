package operators

import "github.com/streamdb/streamdb/sql/vector"

// limit computes OFFSET and LIMIT for a one-shot query.
type limit struct {
	skip, left int64
	out        Sink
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

func (*limit) finish() error { return nil }
func (*limit) close()        {}
