package datetime

import (
	"strings"
	"time"

	"github.com/streamdb/streamdb/sql/types"
)

// part is a set of the things that a date or time may state, each at most once.
type part uint16

const (
	partYear part = 1 << iota
	partMonth
	partDay
	partClock
	partZone
	partWeekday
	partMeridiem
	partEra
	partConstant
	partRelative
	partClockMark // the T of ISO 8601
	partLabel     // a unit's letter, which only an interval may have

	partDate = partYear | partMonth | partDay
)

// keyword is the meaning of a word in a date or time. A word of no part is noise.
type keyword struct {
	part  part
	value int64
}

var keywords = func() map[string]keyword {
	words := map[string]keyword{
		"at": {}, "on": {}, "t": {part: partClockMark},
		"am": {partMeridiem, 0}, "pm": {partMeridiem, 12}, "ad": {partEra, 0}, "bc": {partEra, 1},
		"epoch": {partConstant, 0}, "infinity": {partConstant, types.Infinity}, "-infinity": {partConstant, types.MinusInfinity},
		"allballs": {part: partClock | partZone}, "sept": {partMonth, 9},
	}
	add := func(meaning keyword, names ...string) {
		for _, name := range names {
			words[strings.ToLower(name)] = meaning
		}
	}
	for month := time.January; month <= time.December; month++ {
		add(keyword{partMonth, int64(month)}, month.String(), month.String()[:3])
	}
	for day := time.Sunday; day <= time.Saturday; day++ {
		add(keyword{part: partWeekday}, day.String(), day.String()[:3])
	}
	add(keyword{part: partWeekday}, "tues", "weds", "thur", "thurs")
	add(keyword{part: partRelative}, "now", "today", "tomorrow", "yesterday")
	add(keyword{part: partLabel}, "y", "m", "d", "h", "mm", "s")
	return words
}()
