package regex

import "github.com/streamdb/streamdb/sql/sqlerr"

// Options are what the letters of a function's flags, or of a leading (?...), ask for.
type Options struct {
	IgnoreCase bool
	// Global is for the caller: it asks for every match.
	Global bool
	// stopAtNewline keeps . and [^...] from matching a newline, and anchorLines lets ^ and $ match beside one.
	stopAtNewline, anchorLines bool
	// literal takes the pattern as plain text, and expanded skips the spaces and comments in it.
	literal, expanded bool
}

// ParseOptions reads the flags argument of a function.
func ParseOptions(flags string) (o Options, err error) {
	for _, letter := range flags {
		known, err := o.set(letter)
		if err != nil {
			return o, err
		}
		if o.Global = o.Global || letter == 'g'; !known && letter != 'g' {
			return o, sqlerr.New(sqlerr.InvalidParameterValue, `invalid regular expression option: "%c"`, letter)
		}
	}
	if o.literal && (o.expanded || o.stopAtNewline || o.anchorLines) {
		return o, invalid("invalid argument to regex function")
	}
	return o, nil
}

func (o *Options) set(letter rune) (known bool, err error) {
	switch letter {
	case 'i', 'c':
		o.IgnoreCase = letter == 'i'
	case 'm', 'n', 'p', 'w', 's':
		o.stopAtNewline, o.anchorLines = letter != 'w' && letter != 's', letter != 'p' && letter != 's'
	case 'x', 't':
		o.expanded = letter == 'x'
	case 'q':
		o.literal = true
	case 'b', 'e':
		return true, unsupported("the option " + string(letter))
	default:
		return false, nil
	}
	return true, nil
}
