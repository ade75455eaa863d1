package datetime

import (
	"strings"
	"time"
)

const maxOffsetHours = 15

// reading gathers what the tokens of a date or time state. Ambiguous dates are month, day, year.
type reading struct {
	civil
	clockFields
	// zone is nil unless the text has one. A numeric offset, in microseconds, is from UTC.
	zone     *time.Location
	offset   int64
	constant int64
	seen     part

	ordinal, meridiem         int64
	shortYear, namedMonth, bc bool
	clockOnly, zoneNeedsADate bool
}

// read is the general reader. With clockOnly the time is required, and otherwise the date.
func read(text []byte, clockOnly bool) (r reading, err error) {
	tokens, err := tokenize(make([]token, 0, maxTokens), text)
	if err != nil {
		return r, err
	}
	r.clockOnly = clockOnly
	for i, t := range tokens {
		marked := i > 0 && tokens[i-1].text == "t"
		switch t.kind {
		case tokenNumber:
			err = r.readNumber(t.text, marked)
		case tokenClock:
			err = r.readClock(t.text)
		case tokenSigned:
			err = r.readOffset(t.text)
		case tokenWord:
			err = r.readWord(t.text, tokens[i+1:])
		case tokenCompound:
			isDate := !marked && !r.has(partMonth|partDay)
			if clockOnly {
				isDate = i == 0 && len(tokens) > 1 && (tokens[1].kind == tokenClock || tokens[len(tokens)-1].kind == tokenCompound)
			}
			err = r.readCompound(t.text, isDate)
		}
		if err != nil {
			return r, err
		}
	}
	err = r.finish()
	return r, err
}

func (r *reading) has(parts part) bool { return r.seen&parts == parts }

func (r *reading) claim(parts part) error {
	if r.seen&parts != 0 {
		return errSyntax
	}
	r.seen |= parts
	return nil
}

func (r *reading) readClock(text string) (err error) {
	if r.clockFields, err = parseClock(text, false); err != nil {
		return err
	}
	if !r.clockOnly && !validClock(r.hour, r.minute, r.second, r.micros) {
		return errFieldRange
	}
	return r.claim(partClock)
}

// readOffset reads a sign and then h, hhmm, h:m or h:m:s.
func (r *reading) readOffset(text string) error {
	var minutes, seconds int64
	hours, rest, _ := leadingNumber(text[1:])
	if byteAt(rest, 0) == ':' {
		if minutes, rest, _ = leadingNumber(rest[1:]); byteAt(rest, 0) == ':' {
			seconds, rest, _ = leadingNumber(rest[1:])
		}
	} else if rest == "" && len(text) > len("+hh") {
		hours, minutes = hours/100, hours%100
	}
	switch {
	case hours > maxOffsetHours || minutes > 59 || seconds > 59:
		return errOffsetRange
	case rest != "":
		return errSyntax
	}
	if r.zone, r.offset = time.UTC, hours*Hour+minutes*Minute+seconds*Second; text[0] == '-' {
		r.offset = -r.offset
	}
	return r.claim(partZone)
}

func (r *reading) readWord(word string, following []token) error {
	meaning, known := keywords[word]
	if !known {
		if r.zone = abbreviations[word]; r.zone != nil {
			return r.claim(partZone)
		}
		if r.readZone(word) != nil {
			return errSyntax
		}
		return nil
	}
	if r.clockOnly && meaning.part&(partMonth|partWeekday|partConstant) != 0 {
		return errSyntax
	}
	switch meaning.part {
	case partRelative:
		return errRelative
	case partLabel:
		return errSyntax
	case partClockMark:
		if len(following) == 0 || following[0].kind == tokenWord || following[0].kind == tokenSigned ||
			!r.clockOnly && !r.has(partDate) {
			return errSyntax
		}
	case partMonth:
		// In "8 Jan", the 8 was taken for the month.
		if r.seen&(partMonth|partDay) == partMonth && !r.namedMonth && r.month >= 1 && r.month <= 31 {
			r.day, meaning.part = r.month, partDay
		}
		r.month, r.namedMonth = meaning.value, true
	case partMeridiem:
		r.meridiem = meaning.value
	case partEra:
		r.bc = meaning.value != 0
	case partConstant:
		r.constant = meaning.value
	case partClock | partZone:
		r.zone = time.UTC
	}
	return r.claim(meaning.part)
}

func (r *reading) readZone(name string) error {
	if r.zone = findZone(name); r.zone == nil {
		return errUnknownZone(name)
	}
	start, end := time.Unix(0, 0).In(r.zone).ZoneBounds()
	r.zoneNeedsADate = !start.IsZero() || !end.IsZero()
	return r.claim(partZone)
}

func (r *reading) readCompound(text string, isDate bool) error {
	if isDate {
		return r.readDate(text)
	}
	if !isDigit(text[0]) {
		return r.readZone(text)
	}
	sign := strings.IndexByte(text, '-')
	if sign < 0 || r.has(partClock) {
		return errSyntax
	}
	if err := r.readOffset(text[sign:]); err != nil {
		return err
	}
	return r.readPacked(text[:sign], r.clockOnly)
}

// readDate reads a whole date. A month's name goes first, because it settles the numbers' order.
func (r *reading) readDate(text string) error {
	numbers, named := make([]string, 0, 3), false
	for text != "" {
		if text = strings.TrimLeft(text, "+-/_.:"); text == "" {
			return errSyntax
		}
		end := skip(text, 0, digits)
		if end > 0 {
			numbers = append(numbers, text[:end])
		} else {
			end = skip(text, 0, letters)
			meaning := keywords[text[:end]]
			if meaning.part != partMonth || r.claim(partMonth) != nil {
				return errSyntax
			}
			r.month, named = meaning.value, true
		}
		if text = text[end:]; text != "" && !isDigit(text[0]) && !isLetter(text[0]) {
			text = text[1:]
		}
	}
	for _, number := range numbers {
		if err := r.readDateField(number, named); err != nil {
			return err
		}
	}
	if r.seen&^partZone != partDate {
		return errSyntax
	}
	return nil
}

func (r *reading) readNumber(text string, marked bool) error {
	point := strings.IndexByte(text, '.')
	switch {
	case marked || r.clockOnly:
		return r.readPacked(text, true)
	case point >= 0 && r.seen&partDate == 0:
		return r.readDate(text)
	case point >= 0, len(text) >= len("yymmdd") && (r.seen&partDate == 0 || !r.has(partClock)):
		return r.readPacked(text, false)
	}
	return r.readDateField(text, r.namedMonth)
}

// readDateField decides from the fields that are known what a run of digits must be.
func (r *reading) readDateField(text string, namedMonth bool) error {
	n, _, fits := leadingNumber(text)
	known, long := r.seen&partDate, len(text) > 2
	switch {
	case !fits:
		return errFieldRange
	case known == partDate:
		return r.readPacked(text, true)
	case known == partYear && len(text) == 3 && n >= 1 && n <= 366:
		r.ordinal = n
		return r.claim(partMonth | partDay)
	case known == partMonth|partDay, long && (known == 0 || known == partMonth && namedMonth):
		r.year, r.shortYear = n, !long
		return r.claim(partYear)
	case known&partMonth == 0:
		r.month = n
		return r.claim(partMonth)
	}
	r.day = n
	return r.claim(partDay)
}

// readPacked reads fields without separators: yyyymmdd, yymmdd, hhmmss or hhmm.
func (r *reading) readPacked(text string, isClock bool) error {
	end := skip(text, 0, digits)
	fraction, err := parseFraction(text[end:])
	if err != nil {
		return err
	}
	field := func(from, to int) int64 {
		n, _, _ := leadingNumber(text[from:to])
		return n
	}
	switch {
	case !isClock && !r.has(partDate) && end == len(text) && end >= len("yymmdd"):
		r.civil, r.shortYear = civil{field(0, end-4), field(end-4, end-2), field(end-2, end)}, end == len("yymmdd")
		return r.claim(partDate)
	case end == len("hhmmss"), end == len("hhmm"):
		r.clockFields = clockFields{field(0, 2), field(2, 4), field(4, end), roundToMicros(fraction)}
		return r.claim(partClock)
	}
	return errSyntax
}

// finish applies the era and the half of the day, and checks the whole.
func (r *reading) finish() error {
	if r.has(partConstant) {
		if r.seen != partConstant {
			return errSyntax
		}
		return nil
	}
	if r.has(partYear) {
		switch {
		case r.shortYear && !r.bc:
			r.year = 1970 + (r.year+30)%100
		case r.year == 0:
			return errFieldRange
		case r.bc:
			r.year = 1 - r.year
		}
	}
	if r.ordinal != 0 {
		r.civil = civilOf(civil{r.year, 1, r.ordinal}.date())
	}
	if r.has(partMonth) && (r.month < 1 || r.month > monthsPerYear) || r.has(partDay) && (r.day < 1 || r.day > 31) ||
		r.has(partDate) && !r.valid() || r.has(partMeridiem) && r.hour > 12 {
		return errFieldRange
	}
	if r.has(partMeridiem) {
		r.hour = r.hour%12 + r.meridiem
	}
	switch {
	case !validClock(r.hour, r.minute, r.second, r.micros):
		return errFieldRange
	case r.clockOnly && !r.has(partClock), (!r.clockOnly || r.zoneNeedsADate) && !r.has(partDate):
		return errSyntax
	}
	return nil
}
