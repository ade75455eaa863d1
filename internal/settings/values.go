package settings

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// parser checks the text given for the named setting.
type parser func(name, text string) (value, error)

func invalid(name, text string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for parameter %q: %q", name, text)
}

func refused(name, text string) *sqlerr.Error {
	return sqlerr.Unsupported("the value %q for parameter %q", text, name)
}

// only narrows the values that PostgreSQL takes to those that we honour.
func only(parse parser, honoured ...string) parser {
	return func(name, text string) (value, error) {
		v, err := parse(name, text)
		if err == nil && !slices.Contains(honoured, v.text) {
			err = refused(name, text).WithHint("Available values: %s.", strings.Join(honoured, ", "))
		}
		return v, err
	}
}

func anyText(_, text string) (value, error) { return value{text: text}, nil }

func oneOf(choices ...string) parser {
	return func(name, text string) (value, error) {
		if choice := strings.ToLower(text); slices.Contains(choices, choice) {
			return value{text: choice}, nil
		}
		return value{}, invalid(name, text).WithHint("Available values: %s.", strings.Join(choices, ", "))
	}
}

func boolean(name, text string) (value, error) {
	switch truth, ok := parseBool(text); {
	case !ok:
		return value{}, sqlerr.New(sqlerr.InvalidParameterValue, "parameter %q requires a Boolean value", name)
	case truth:
		return value{text: on}, nil
	default:
		return value{text: off}, nil
	}
}

// parseBool takes any prefix that only words of one meaning share.
func parseBool(text string) (truth, ok bool) {
	starts := func(word string) bool { return strings.HasPrefix(word, strings.ToLower(text)) }
	truth = slices.ContainsFunc([]string{"true", "yes", on, "1"}, starts)
	return truth, truth != slices.ContainsFunc([]string{"false", "no", off, "0"}, starts)
}

func integer(least, most int) parser {
	return func(name, text string) (value, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || n < least || n > most {
			return value{}, invalid(name, text).WithHint("Give an integer from %d to %d.", least, most)
		}
		return value{text: strconv.Itoa(n)}, nil
	}
}

// printable keeps what PostgreSQL keeps of an application's name.
func printable(_, text string) (value, error) {
	const maxBytes = 63
	kept := []byte(text[:min(len(text), maxBytes)])
	for i, c := range kept {
		if c < ' ' || c > '~' {
			kept[i] = '?'
		}
	}
	return value{text: string(kept)}, nil
}

func encoding(name, text string) (value, error) {
	switch strings.NewReplacer("-", "", "_", "", "'", "").Replace(strings.ToLower(text)) {
	case "utf8", "unicode":
		return value{text: "UTF8"}, nil
	case "sqlascii":
		return value{text: "SQL_ASCII"}, nil
	default:
		return value{}, refused(name, text).WithHint("Available values: UTF8, SQL_ASCII.")
	}
}

const isoDates = "ISO, MDY"

func dateStyle(name, text string) (value, error) {
	for word := range strings.SplitSeq(strings.ToLower(text), ",") {
		switch strings.TrimSpace(word) {
		case "iso", "mdy", "us", "noneuro", "noneuropean", "default":
		case "sql", "postgres", "german", "ymd", "dmy", "euro", "european":
			return value{}, refused(name, text).WithHint("The only style is %q.", isoDates)
		default:
			return value{}, invalid(name, text)
		}
	}
	return value{text: isoDates}, nil
}

// searchPath takes the paths under which a bare name means a relation in public and no other.
func searchPath(name, text string) (value, error) {
	if slices.Contains(Schemas(text), "sys") {
		return value{}, refused(name, text).WithHint("System views are always written as sys.name.")
	}
	return value{text: text}, nil
}

// Schemas splits a value of search_path.
func Schemas(path string) (schemas []string) {
	for schema := range strings.SplitSeq(path, ",") {
		if schema = strings.TrimSpace(schema); !strings.HasPrefix(schema, `"`) {
			schema = strings.ToLower(schema)
		}
		if schema = strings.Trim(schema, `"`); schema != "" {
			schemas = append(schemas, schema)
		}
	}
	return schemas
}

func timeZone(name, text string) (value, error) {
	zone, err := datetime.LoadZone(text)
	if err != nil {
		return value{}, invalid(name, text).WithHint("Give a name such as 'Europe/Paris', or hours east of UTC.")
	}
	return value{text: zone.String(), zone: zone}, nil
}

type timeUnit struct {
	name   string
	length time.Duration
}

var timeUnits = []timeUnit{
	{"d", 24 * time.Hour}, {"h", time.Hour}, {"min", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}, {"us", time.Microsecond},
}

// timeout reads a number with an optional unit, and rounds it to milliseconds.
func timeout(name, text string) (value, error) {
	trimmed := strings.TrimSpace(text)
	number := strings.TrimRightFunc(trimmed, unicode.IsLetter)
	unit := trimmed[len(number):]
	if unit == "" {
		unit = "ms"
	}
	i := slices.IndexFunc(timeUnits, func(u timeUnit) bool { return u.name == unit })
	count, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || i < 0 {
		return value{}, invalid(name, text).WithHint("Give a number and one of the units us, ms, s, min, h and d.")
	}
	millis := math.RoundToEven(count * float64(timeUnits[i].length) / float64(time.Millisecond))
	if millis < 0 || millis > math.MaxInt32 {
		return value{}, invalid(name, text).WithHint("Give from 0 to %d ms.", math.MaxInt32)
	}
	if millis == 0 {
		return value{text: "0"}, nil
	}
	length := time.Duration(millis) * time.Millisecond
	largest := timeUnits[slices.IndexFunc(timeUnits, func(u timeUnit) bool { return length%u.length == 0 })]
	return value{text: strconv.FormatInt(int64(length/largest.length), 10) + largest.name, timeout: length}, nil
}
