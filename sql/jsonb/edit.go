package jsonb

import (
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// Action is what Edit does at the end of its path.
type Action uint8

// The actions. Those from Set on add a member or element where the last step finds none.
const (
	Delete Action = iota
	Replace
	Set
	InsertBefore
	InsertAfter
)

var (
	errSetInScalar    = sqlerr.New(sqlerr.InvalidParameterValue, "cannot set path in scalar")
	errDeleteInScalar = sqlerr.New(sqlerr.InvalidParameterValue, "cannot delete path in scalar")
	errKeyExists      = sqlerr.New(sqlerr.InvalidParameterValue, "cannot replace existing key").
				WithHint("Try using the function jsonb_set to replace key value.")
)

// Edit appends a value with one change at a path, in which NULL is nil. If a step before the last
// finds nothing, there is no change.
func Edit(dst, value []byte, path [][]byte, action Action, replacement []byte) ([]byte, error) {
	switch scalar := KindOf(value).IsScalar(); {
	case scalar && action == Delete:
		return dst, errDeleteInScalar
	case scalar:
		return dst, errSetInScalar
	case len(path) == 0, action < Set && len(inside(value)) == 0:
		return append(dst, value...), nil
	}
	return edit{path, action, replacement}.at(dst, value, 0)
}

type edit struct {
	path        [][]byte
	action      Action
	replacement []byte
}

// at appends the value that the first steps of the path have led to.
func (e edit) at(dst, value []byte, steps int) ([]byte, error) {
	switch kind := KindOf(value); {
	case e.path[steps] == nil:
		return dst, sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", steps+1)
	case kind == Object:
		return e.inObject(dst, value, steps)
	case kind == Array:
		return e.inArray(dst, value, steps)
	}
	return append(dst, value...), nil
}

func (e edit) inObject(dst, object []byte, steps int) (_ []byte, err error) {
	last, quoted := steps == len(e.path)-1, AppendString(make([]byte, 0, shortString), e.path[steps])
	dst = append(dst, '{')
	start, adds := len(dst), last && e.action >= Set
	for key, field := range members(object) {
		order := compareKeys(key, quoted)
		if adds && order > 0 {
			dst = appendMember(dst, start, quoted, e.replacement)
		}
		switch adds = adds && order < 0; {
		case order != 0:
			dst = appendMember(dst, start, key, field)
		case !last:
			if dst, err = e.at(appendMember(dst, start, key, nil), field, steps+1); err != nil {
				return dst, err
			}
		case e.action >= InsertBefore:
			return dst, errKeyExists
		case e.action != Delete:
			dst = appendMember(dst, start, key, e.replacement)
		}
	}
	if adds {
		dst = appendMember(dst, start, quoted, e.replacement)
	}
	return append(dst, '}'), nil
}

func (e edit) inArray(dst, array []byte, steps int) (_ []byte, err error) {
	index, ok := parseIndex(e.path[steps])
	if !ok {
		return dst, sqlerr.New(sqlerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, steps+1, e.path[steps])
	}
	if index < 0 {
		index += Len(array)
	}
	dst = append(dst, '[')
	start, last := len(dst), steps == len(e.path)-1
	add := func(value []byte) { dst = append(separate(dst, start), value...) }
	if last && e.action >= Set && index < 0 {
		add(e.replacement)
	}
	for element := range elements(array) {
		switch {
		case index != 0:
			add(element)
		case !last:
			if dst, err = e.at(separate(dst, start), element, steps+1); err != nil {
				return dst, err
			}
		case e.action == InsertBefore:
			add(e.replacement)
			add(element)
		case e.action == InsertAfter:
			add(element)
			add(e.replacement)
		case e.action != Delete:
			add(e.replacement)
		}
		index--
	}
	if last && e.action >= Set && index >= 0 {
		add(e.replacement)
	}
	return append(dst, ']'), nil
}
