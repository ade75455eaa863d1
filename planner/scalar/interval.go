package scalar

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

const (
	year, month, day     = datetime.FieldYear, datetime.FieldMonth, datetime.FieldDay
	hour, minute, second = datetime.FieldHour, datetime.FieldMinute, datetime.FieldSecond
)

// qualifiers lists the fields that the grammar can give. Quoting the type's name lets any number through.
var qualifiers = []datetime.Fields{
	datetime.AllFields, year, month, day, hour, minute, second, year | month, day | hour, day | hour | minute,
	day | hour | minute | second, hour | minute, hour | minute | second, minute | second,
}

// isQualifiedInterval recognises a literal with fields or a precision, such as INTERVAL '1 2' DAY TO HOUR.
func isQualifiedInterval(cast *pg.TypeCast) bool {
	t := cast.TypeName
	name, _ := builtinName(t.Names)
	return name == "interval" && len(t.Typmods) > 0 && len(t.ArrayBounds) == 0 && !t.Setof && cast.Arg.GetAConst().GetSval() != nil
}

// qualifiedInterval reads such a literal. The qualifier shapes its value, and its type is plain interval.
func qualifiedInterval(cast *pg.TypeCast) (expr.Expr, error) {
	modifiers, err := modifiersOf(cast.TypeName)
	if err != nil {
		return nil, sqlerr.From(err).At(cast.TypeName.Location)
	}
	fields, precision := datetime.Fields(modifiers[0]), append(modifiers, maxTimePrecision)[1]
	if len(modifiers) > 2 || precision < 0 || !slices.Contains(qualifiers, fields) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid INTERVAL type modifier").At(cast.TypeName.Location)
	}
	interval, err := datetime.ParseIntervalFields([]byte(cast.Arg.GetAConst().GetSval().Sval), fields)
	if err == nil && precision < maxTimePrecision {
		interval, err = interval.Round(precision)
	}
	if err != nil {
		return nil, sqlerr.From(err).At(Location(cast.Arg))
	}
	return expr.NewConst(vector.OfStrings(types.Interval, string(interval.Append(nil)))), nil
}
