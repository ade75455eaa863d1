package functions

import (
	"strings"

	"github.com/streamdb/streamdb/sql/types"
)

func init() {
	lack("@@", types.Text, types.Text)
	for _, symbol := range []string{"~<~", "~<=~", "~>=~", "~>~"} {
		lack(symbol, types.Text, types.Text)
	}
}

// lackedFunctions names the better-known functions of PostgreSQL that we have no overload of, so that
// a call is refused as unsupported rather than as a misspelling.
var lackedFunctions = strings.Fields(`
	acosd asind atan2d atand cosd cotd sind tand factorial setseed
	convert convert_from convert_to decode encode format is_normalized normalize parse_ident quote_ident quote_literal
	quote_nullable regexp_count regexp_instr regexp_match regexp_matches regexp_replace regexp_split_to_array
	regexp_split_to_table regexp_substr sha224 sha256 sha384 sha512 similar_to_escape string_to_array string_to_table
	to_ascii to_number unistr gen_random_uuid to_tsquery to_tsvector
	clock_timestamp statement_timestamp timeofday overlaps pg_sleep
	array_append array_cat array_length array_position array_to_json array_to_string array_upper cardinality
	generate_series generate_subscripts unnest
	json_build_array json_build_object json_extract_path json_extract_path_text json_typeof row_to_json to_json
	jsonb_array_elements jsonb_array_elements_text jsonb_each jsonb_each_text jsonb_insert jsonb_object jsonb_object_keys
	jsonb_path_exists jsonb_path_match jsonb_path_query jsonb_path_query_array jsonb_path_query_first jsonb_pretty jsonb_set
	array_agg bit_and bit_or bit_xor bool_and bool_or corr covar_pop covar_samp every json_agg json_object_agg jsonb_agg
	jsonb_object_agg mode percentile_cont percentile_disc stddev stddev_pop stddev_samp string_agg var_pop var_samp variance
	cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number
	currval nextval setval set_config current_schemas format_type pg_backend_pid pg_size_pretty txid_current
`)
