package pipeline

import (
	"encoding/binary"
	"slices"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/connectors"
)

// offsetsPrefix starts the keys of the cursor of one input of a view.
func offsetsPrefix(view checkpoint.ID, input int) []byte {
	return binary.BigEndian.AppendUint16(view.Key(checkpoint.SpaceOffsets), uint16(input))
}

func storeOffsets(txn *checkpoint.Txn, prefix []byte, entries []connectors.Entry) error {
	var writes checkpoint.Writes
	for _, entry := range entries {
		if key := slices.Concat(prefix, []byte(entry.Key)); entry.Value == nil {
			writes.Delete(key)
		} else {
			writes.Set(key, entry.Value)
		}
	}
	return txn.Write(&writes)
}

func loadOffsets(snapshot *checkpoint.Snapshot, e *edge) (entries []connectors.Entry, err error) {
	prefix := offsetsPrefix(e.view.ID, e.index)
	err = checkpoint.Each(snapshot, prefix, checkpoint.PrefixEnd(prefix), func(key, value []byte) (bool, error) {
		entries = append(entries, connectors.Entry{Key: string(key[len(prefix):]), Value: append([]byte{}, value...)})
		return true, nil
	})
	return entries, err
}
