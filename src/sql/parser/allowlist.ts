/** The syntax and functions that a query may use. Anything that a later DuckDB adds is rejected until it is listed. */

const parseWordSet = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

export const ALLOWED_NODE_TYPES = parseWordSet(`
  SELECT_NODE SET_OPERATION_NODE RECURSIVE_CTE_NODE BASE_TABLE JOIN SUBQUERY EMPTY EXPRESSION_LIST TABLE_FUNCTION PIVOT
  ORDER_MODIFIER LIMIT_MODIFIER LIMIT_PERCENT_MODIFIER DISTINCT_MODIFIER ORDER_DEFAULT ASCENDING DESCENDING`);

export const ALLOWED_EXPRESSION_CLASSES = parseWordSet(`
  BETWEEN CASE CAST COLLATE COLUMN_REF COMPARISON CONJUNCTION CONSTANT FUNCTION LAMBDA LAMBDA_REF OPERATOR
  POSITIONAL_REFERENCE STAR SUBQUERY TYPE WINDOW`);

export const ALLOWED_TABLE_FUNCTIONS = parseWordSet("unnest range generate_series json_each json_tree");

const AGGREGATE_FUNCTIONS = parseWordSet(`
  exact_avg
  any_value approx_count_distinct approx_quantile arbitrary arg_max arg_max_null arg_min arg_min_null argmax argmin avg
  bit_and bit_or bit_xor bool_and bool_or corr count count_if count_star countif covar_pop covar_samp entropy favg first
  fsum geomean group_concat histogram kurtosis last list listagg mad max max_by mean median min min_by mode product
  quantile quantile_cont quantile_disc percentile_cont percentile_disc sem skewness stddev stddev_pop stddev_samp
  string_agg sum var_pop var_samp variance weighted_avg`);

export const ALLOWED_FUNCTIONS = parseWordSet(`
  exact_div ${[...AGGREGATE_FUNCTIONS].join(" ")}
  cume_dist dense_rank fill first_value lag last_value lead nth_value ntile percent_rank rank rank_dense row_number

  abs acos add asin atan atan2 cbrt ceil ceiling cos decimal_division degrees divide even exp factorial fdiv floor fmod gcd
  greatest isfinite isinf isnan lcm least ln log log10 log2 mod multiply pi pow power radians random round round_even
  roundbankers sign signbit sin sqrt subtract tan trunc xor

  ascii bar base64 bit_length char_length character_length chr concat concat_ws contains damerau_levenshtein decode
  editdist3 encode ends_with format from_base64 from_hex hamming hash hex ilike_escape instr jaccard jaro_similarity
  jaro_winkler_similarity lcase left len length levenshtein like_escape lower lpad ltrim md5 nfc_normalize
  not_ilike_escape not_like_escape octet_length ord overlay position prefix printf repeat replace reverse right rpad rtrim
  sha1 sha256 split split_part starts_with str_split str_split_regex string_split string_split_regex string_to_array
  strip_accents strlen strpos substr substring suffix translate trim ucase unhex unicode upper url_decode url_encode

  age ago century current_date current_localtime current_localtimestamp date date_add date_diff date_part date_sub
  date_trunc datediff datepart datesub datetrunc day dayname dayofmonth dayofweek dayofyear days_in_month decade epoch
  epoch_ms epoch_ns epoch_us get_current_time get_current_timestamp hour isodow isoyear julian last_day make_date
  make_time make_timestamp make_timestamp_ms make_timestamptz microsecond millisecond minute month monthname now quarter
  second strftime strptime time_bucket timezone today transaction_timestamp try_strptime week weekday weekofyear year
  yearweek

  aggregate apply cardinality cast_to_type coalesce constant_or_null element_at error filter flatten from_json
  generate_series generate_subscripts if ifnull json map nullif range reduce row row_to_json typeof unlist unnest unpack`);

/** Prefixes, such as `list_`, whose functions depend only on their arguments. The excluded `json_` ones process SQL. */
const ALLOWED_FUNCTION_FAMILY_PATTERN = /^(list|array|struct|map|regexp|regr|to|json(?!_(de)?serialize|_execute))_\w+$/;
/** DuckDB represents an operator as a function that is named by its symbol. `!__postfix` is the factorial. */
const OPERATOR_PATTERN = /^([-+*/%^&|~!<>=@]+|!__postfix)$/;

export function isAllowedSqlFunction(name: string): boolean {
  return ALLOWED_FUNCTIONS.has(name) || ALLOWED_FUNCTION_FAMILY_PATTERN.test(name) || OPERATOR_PATTERN.test(name);
}

/** Returns whether the allowed function `name` is an aggregate, or a macro that calls one. */
export function isAggregateFunction(name: string): boolean {
  return AGGREGATE_FUNCTIONS.has(name) || /^(array_agg$|regr_|json_group_)/.test(name);
}

/** Matches DuckDB's system views. A CTE may not shadow one, so that a scoping bug in validation cannot expose it. */
export const SYSTEM_NAME_PATTERN = /^(duckdb_|pg_|sqlite_|pragma_|information_schema)/;
