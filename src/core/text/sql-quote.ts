export function quoteSqlIdentifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Formats `text` as an SQL string literal. NUL, which would end the statement text, becomes U+FFFD. */
export function quoteSqlString(text: string): string {
  return `'${text.replaceAll("'", "''").replaceAll("\0", "\ufffd")}'`;
}

/** The reserved words that are more often a field name than a keyword when they are next to a syntax error. */
const RESERVED_FIELD_NAMES = new Set(
  "at check column default desc end group limit offset order primary references table to unique".split(" "),
);

/** The keywords that DuckDB does not accept as an unquoted table or column name. */
const RESERVED_WORDS = new Set([
  ...RESERVED_FIELD_NAMES,
  ...`all analyse analyze and anti any array as asc asof asymmetric authorization binary both by case cast collate
  collation columns concurrently constraint create cross deferrable describe distinct do else except false
  fetch for foreign freeze from full generated glob having ilike in initially inner intersect into is isnull
  join lambda lateral leading left like map natural not notnull null on only or outer overlaps pivot
  pivot_longer pivot_wider placing positional qualify returning right select semi show similar some struct
  summarize symmetric tablesample then trailing true try_cast tuple union unpack unpivot using variadic
  verbose when where window with`.split(/\s+/),
]);

/** Whether `word` is a reserved word that APIs commonly use as a field name. */
export function isReservedFieldName(word: string): boolean {
  return RESERVED_FIELD_NAMES.has(word.toLowerCase());
}

/** Formats `name` as an SQL identifier, with quotes only if they are required. */
export function formatSqlIdentifier(name: string): string {
  return /^[A-Za-z_]\w*$/.test(name) && !RESERVED_WORDS.has(name.toLowerCase()) ? name : quoteSqlIdentifier(name);
}
