package state

import (
	"bytes"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/vector"
)

// Neighbours finds, for each of n keys, the nearest row above it, or below it if descending, among
// those with the same hashed keys. It returns which of the n have one, and those rows.
func (p *Partition) Neighbours(keys []*vector.Vector, n int, descending bool) (found []int32, rows *Rows, err error) {
	var (
		l, dirty = p.layout, p.sortedDirty()
		out      = l.newDecoder()
		it       = p.store.txn.Iterate(nil, nil)
	)
	first, next, direction := it.First, it.Next, 1
	if descending {
		first, next, direction = it.Last, it.Prev, -1
	}
	for row, hash := range rowcodec.Hash(keys[:l.Hashed], n) {
		prefix, key := l.appendKey(nil, groupOf(hash), keys, row, l.Hashed), l.appendKey(nil, groupOf(hash), keys, row, len(keys))
		if descending {
			it.SetBounds(prefix, key)
		} else {
			it.SetBounds(checkpoint.PrefixEnd(key), checkpoint.PrefixEnd(prefix))
		}
		// What the cache says of a dirty key outdates the disk.
		stored := first()
		for ; stored; stored = next() {
			if _, outdated := dirty.search(it.Key()); !outdated {
				break
			}
		}
		item, cached := p.dirtyNeighbour(prefix, key, direction)
		switch {
		case cached && (!stored || direction*bytes.Compare(dirty.key(item), it.Key()) < 0):
			out.add(dirty.key(item), rowcodec.AppendValues(nil, p.cache.versions, int(p.cache.slots[item.tag].current)))
		case stored:
			out.add(it.Key(), it.Value())
		default:
			continue
		}
		found = append(found, int32(row))
	}
	return found, out.rows(), it.Close()
}

func (p *Partition) dirtyNeighbour(prefix, key []byte, direction int) (entry, bool) {
	dirty := p.sortedDirty()
	at, exact := dirty.search(key)
	if exact || direction < 0 {
		at += direction
	}
	for ; at >= 0 && at < len(dirty.list) && bytes.HasPrefix(dirty.key(dirty.list[at]), prefix); at += direction {
		if item := dirty.list[at]; p.cache.slots[item.tag].current != absent {
			return item, true
		}
	}
	return entry{}, false
}
