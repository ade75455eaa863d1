package aggregates

import (
	"bytes"
	"math"
	"strconv"
	"unsafe"
)

// class is a set of values that a sum has to count, because adding them up would forget them.
// From 0 up it is the numerics of that display scale.
type class int32

const (
	minusZero class = math.MaxInt32 - 3 + iota
	minusInfinity
	plusInfinity
	notANumber
)

const scalePrefix = "scale"

// specialNames spells the classes from minusZero on, as PostgreSQL prints their values.
var specialNames = [...]string{"-0", "-Infinity", "Infinity", "NaN"}

func (c class) isScale() bool { return c < minusZero }

func (c class) append(dst []byte) []byte {
	if c.isScale() {
		return strconv.AppendInt(append(dst, scalePrefix...), int64(c), 10)
	}
	return append(dst, specialNames[c-minusZero]...)
}

func parseClass(name []byte) class {
	if scale, ok := bytes.CutPrefix(name, []byte(scalePrefix)); ok {
		return class(parseStoredInteger(scale).int64())
	}
	for i, special := range specialNames {
		if string(name) == special {
			return minusZero + class(i)
		}
	}
	panic(corrupt(name))
}

// census counts each group's values by class. The zero value is empty and holds no memory.
//
// A group's counts are a list in class order. The lists share one slice, and a link is an index
// into it plus one, so that 0 ends a list.
type census struct {
	heads   []int32
	entries []censusEntry
}

type censusEntry struct {
	count int64
	class class
	next  int32
}

func (c *census) memorySize() int {
	return 4*cap(c.heads) + cap(c.entries)*int(unsafe.Sizeof(censusEntry{}))
}

func (c *census) add(group int32, of class, count int64) {
	c.heads = grow(c.heads, int(group)+1)
	link := &c.heads[group]
	for *link != 0 && c.entries[*link-1].class <= of {
		entry := &c.entries[*link-1]
		if entry.class == of {
			entry.count += count
			return
		}
		link = &entry.next
	}
	// The link is set first because it may point into the slice that append is about to move.
	next := *link
	*link = int32(len(c.entries) + 1)
	c.entries = append(c.entries, censusEntry{count: count, class: of, next: next})
}

// merge adds the counts in a value of the exact column to a group, and returns that value's sum.
func (c *census) merge(group int32, exact []byte) (sum []byte) {
	sum, rest, more := bytes.Cut(exact, []byte(" "))
	for more {
		var field []byte
		field, rest, more = bytes.Cut(rest, []byte(" "))
		name, count, _ := bytes.Cut(field, []byte(":"))
		c.add(group, parseClass(name), parseStoredInteger(count).int64())
	}
	return sum
}

// read returns the classes that a group has values of, reusing the memory of buffer.
func (c *census) read(buffer classCounts, group int32) classCounts {
	buffer = buffer[:0]
	if int(group) < len(c.heads) {
		for link := c.heads[group]; link != 0; link = c.entries[link-1].next {
			if entry := c.entries[link-1]; entry.count != 0 {
				buffer = append(buffer, entry)
			}
		}
	}
	return buffer
}

// classCounts is one group's part of a census, in class order.
type classCounts []censusEntry

// append writes the part of the exact column that follows the sum.
func (counts classCounts) append(dst []byte) []byte {
	for _, entry := range counts {
		dst = entry.class.append(append(dst, ' '))
		dst = strconv.AppendInt(append(dst, ':'), entry.count, 10)
	}
	return dst
}

// nonFinite returns the sum if NaN or an infinity decides it.
func (counts classCounts) nonFinite() (sum class, ok bool) {
	for _, entry := range counts {
		if entry.class >= minusInfinity {
			if ok {
				return notANumber, true
			}
			sum, ok = entry.class, true
		}
	}
	return sum, ok
}

// scale returns the greatest display scale.
func (counts classCounts) scale() int {
	scale := 0
	for _, entry := range counts {
		if entry.class.isScale() {
			scale = int(entry.class)
		}
	}
	return scale
}
