package types

// kindInfo holds a kind's form and what PostgreSQL's pg_type says of it.
type kindInfo struct {
	form         Form
	catalogName  string
	name, suffix string
	oid          uint32
	size         int16
}

var kinds = [...]kindInfo{
	KindUnknown:     {FormBytes, "unknown", "unknown", "", 705, -2},
	KindBool:        {FormInt, "bool", "boolean", "", 16, 1},
	KindInt2:        {FormInt, "int2", "smallint", "", 21, 2},
	KindInt4:        {FormInt, "int4", "integer", "", 23, 4},
	KindInt8:        {FormInt, "int8", "bigint", "", 20, 8},
	KindFloat4:      {FormFloat, "float4", "real", "", 700, 4},
	KindFloat8:      {FormFloat, "float8", "double precision", "", 701, 8},
	KindNumeric:     {FormBytes, "numeric", "numeric", "", 1700, -1},
	KindText:        {FormBytes, "text", "text", "", 25, -1},
	KindVarchar:     {FormBytes, "varchar", "character varying", "", 1043, -1},
	KindDate:        {FormInt, "date", "date", "", 1082, 4},
	KindTime:        {FormInt, "time", "time", " without time zone", 1083, 8},
	KindTimestamp:   {FormInt, "timestamp", "timestamp", " without time zone", 1114, 8},
	KindTimestampTZ: {FormInt, "timestamptz", "timestamp", " with time zone", 1184, 8},
	KindInterval:    {FormBytes, "interval", "interval", "", 1186, 16},
	KindJSONB:       {FormBytes, "jsonb", "jsonb", "", 3802, -1},
}

// varlenaHeader is the length that PostgreSQL adds to the modifier of varchar and numeric.
const varlenaHeader = 4

// OID returns the type's object id on the wire.
func (t Type) OID() uint32 { return kinds[t.Kind].oid }

// Size returns pg_type.typlen.
func (t Type) Size() int16 { return kinds[t.Kind].size }

// CatalogName returns pg_type.typname, such as int4.
func (t Type) CatalogName() string { return kinds[t.Kind].catalogName }

// Modifier returns the typmod on the wire, which is -1 without modifiers.
func (t Type) Modifier() int32 {
	switch {
	case !t.Modified:
		return -1
	case t.Kind == KindNumeric:
		return (t.Precision<<16 | int32(t.Scale)&0x7ff) + varlenaHeader
	case t.Kind == KindVarchar:
		return t.Precision + varlenaHeader
	default:
		return t.Precision
	}
}

// ByOID finds a type by its object id.
func ByOID(oid uint32) (Type, bool) {
	for kind, info := range kinds {
		if info.oid == oid {
			return Type{Kind: Kind(kind)}, true
		}
	}
	return Unknown, false
}

// ByCatalogName finds a type by pg_type.typname.
func ByCatalogName(name string) (Type, bool) {
	for kind, info := range kinds {
		if info.catalogName == name {
			return Type{Kind: Kind(kind)}, true
		}
	}
	return Unknown, false
}
