package checkpoint

import (
	"encoding/json"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// SetRecord writes a value as JSON, which lets a later release add fields to it.
func (t *Txn) SetRecord(key []byte, record any) error {
	value, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return t.Set(key, value)
}

// GetRecord reads what SetRecord wrote, and returns nil if there is no such key.
func GetRecord[T any](r Reader, key []byte) (*T, error) {
	value, err := Get(r, key)
	if err != nil || value == nil {
		return nil, err
	}
	return DecodeRecord[T](key, value)
}

// EachRecord visits the records in [lower, upper) as Each does.
func EachRecord[T any](r Reader, lower, upper []byte, visit func(key []byte, record *T) (more bool, err error)) error {
	return Each(r, lower, upper, func(key, value []byte) (bool, error) {
		record, err := DecodeRecord[T](key, value)
		if err != nil {
			return false, err
		}
		return visit(key, record)
	})
}

// DecodeRecord decodes the value of a key that SetRecord wrote.
func DecodeRecord[T any](key, value []byte) (*T, error) {
	record := new(T)
	if err := json.Unmarshal(value, record); err != nil {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the stored record %x is damaged: %w", key, err)
	}
	return record, nil
}
