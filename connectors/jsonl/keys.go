package jsonl

import (
	"bytes"

	"github.com/streamdb/streamdb/connectors/record"
)

// maxKeys bounds the keys that a decoder remembers, in case the data makes up its keys.
const maxKeys = 4096

const shortLead = 24

// key is a way in which the input has led up to a value, such as `,"price":`. Rows are mostly
// written alike, so a key remembers which came next, and a few word comparisons confirm the guess.
type key struct {
	// words and masks hold the first shortLead bytes of lead.
	words, masks [shortLead / 8]uint64
	// lead runs from the brace, or the end of the value before, to the start of this key's value.
	lead []byte
	next *key
	// column is nil if the field is ignored.
	column *column
	// integer says that the lead is short and the column an integer.
	integer bool
}

// noKey is the guess where there is none. No input matches it.
var noKey = &key{words: [shortLead / 8]uint64{1}}

// starts reports whether the window starts with the lead, as far as words goes.
func (k *key) starts(w *record.Window) bool {
	return (record.Word(w[:], 0)&k.masks[0]^k.words[0])|(record.Word(w[:], 8)&k.masks[1]^k.words[1])|
		(record.Word(w[:], 16)&k.masks[2]^k.words[2]) == 0
}

// name returns the key as it is written, without its quotes.
func (k *key) name() []byte {
	return k.lead[bytes.IndexByte(k.lead, '"')+1 : bytes.LastIndexByte(k.lead, '"')]
}

// readKey reads the lead that starts at data[start] and has its name at or after data[i], and makes
// it the guess to follow previous.
func (d *decoder) readKey(previous *key, start, i int) (*key, error) {
	data := d.data
	i, fault := skipKey(data, skipSpace(data, i))
	if fault != "" {
		return nil, d.syntaxError(i, fault)
	}
	lead := data[start:i]
	k := d.keys[string(lead)]
	if k == nil {
		if len(d.keys) == maxKeys {
			d.spare = key{lead: lead, next: noKey}
			d.spare.column = d.match(d.spare.name())
			return &d.spare, nil
		}
		k = &key{lead: lead, next: noKey}
		for n, c := range lead[:min(len(lead), shortLead)] {
			k.words[n/8] |= uint64(c) << (n % 8 * 8)
			k.masks[n/8] |= 0xFF << (n % 8 * 8)
		}
		k.column = d.match(k.name())
		k.integer = k.column != nil && k.column.Class == record.Integer && len(lead) <= shortLead
		d.keys[string(lead)] = k
	}
	previous.next = k
	return k, nil
}

func (d *decoder) match(written []byte) *column {
	var err error
	if d.text, err = appendUnescaped(d.text[:0], written); err != nil {
		return nil
	}
	if field, _ := d.schema.Match(d.text); field >= 0 {
		return &d.columns[field]
	}
	return nil
}
