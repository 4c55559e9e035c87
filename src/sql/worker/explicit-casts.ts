/** Distinguishes casts in the SQL text from casts that DuckDB inserted. The bound plan represents both identically. */
import type { BoundExpression } from "./bound-plan.ts";

/** The texts that a `query_location` can refer to. The plan does not say which of them applies. */
export interface SqlSourceTexts {
  sql: string;
  /** The statements that define the configured views and macros. */
  viewsSql: string;
}

const COLUMN_REFERENCE_TYPE_PATTERN = /^BOUND_(COLUMN_)?REF$/;
/** The start of a cast: `::`, `cast(`, `try_cast(` or `cast_to_type(`. */
const CAST_PATTERN = /^(::|(try_)?cast(_to_type)?\s*\()/i;
const IDENTIFIER_PATTERN = /^("[^"]+"|[\p{L}\w]+)$/u;
/**
 * `::` or `AS`, followed by an integer or decimal type. Captures the name of an integer type, the parameter list of a
 * decimal type, and the scale in that list.
 */
const EXACT_TYPE_CAST_PATTERN =
  /(?:::|\bas\s)\s*(?:(\w*int(?:eger|\d+)?)|dec(?:imal)?|numeric)\b\s*(\(\s*\d+\s*(?:,\s*(\d+))?)?/gi;
/** The scale of `DECIMAL` without parameters. */
const DUCKDB_DEFAULT_SCALE = 3;

/** Whether `cast`, which converts to a type with `targetScale`, is written in `sql` or `viewsSql`. */
export function isExplicitCast(cast: BoundExpression, targetScale: number, { sql, viewsSql }: SqlSourceTexts): boolean {
  const { query_location: start = 0, query_location_length: length = 0, children: [operand = {}] = [] } = cast;
  if (length === 0) return false;
  // An implicit cast has the same location as its operand.
  if (!COLUMN_REFERENCE_TYPE_PATTERN.test(operand.type ?? ""))
    return start !== operand.query_location || length !== operand.query_location_length;

  // A column reference has no location to compare with, so the text at the cast's location decides.
  const snippets = [sql, viewsSql].map((text) => sliceSourceText(text, start, length));
  const castSnippet = snippets.find((snippet) => CAST_PATTERN.test(snippet));
  if (castSnippet) {
    const explicitScale = findCastScales(castSnippet).at(-1);
    return explicitScale === undefined || explicitScale === targetScale;
  }
  const isOperandName = (snippet: string): boolean => snippet.replaceAll('"', "") === operand.alias?.toLowerCase();
  if (operand.origins && snippets.some(isOperandName)) return false;

  // A cast that is reached through an alias, a lambda parameter or a macro has the location of that reference.
  const isIndirect = snippets.some((snippet) => IDENTIFIER_PATTERN.test(snippet) || isMacroCall(snippet, viewsSql));
  return isIndirect && findCastScales(`${sql} ${viewsSql}`).includes(targetScale);
}

function isMacroCall(snippet: string, viewsSql: string): boolean {
  const functionName = snippet.split("(")[0]?.trim();
  return viewsSql.toLowerCase().includes(`macro "${functionName}"`);
}

/**
 * Returns `length` bytes of `text` from the byte offset `start`, in lower case. Returns "" if the range splits a word,
 * which means that the location refers to a different text.
 */
function sliceSourceText(text: string, start: number, length: number): string {
  const bytes = Buffer.from(text);
  const splitsWord = (offset: number): boolean =>
    offset > 0 && /\w\w/.test(bytes.toString("latin1", offset - 1, offset + 1));
  const end = start + length;
  return splitsWord(start) || splitsWord(end) ? "" : bytes.toString("utf8", start, end).toLowerCase();
}

/** Returns the target scale of each cast to an integer or decimal type in `text`. */
function findCastScales(text: string): number[] {
  return [...text.matchAll(EXACT_TYPE_CAST_PATTERN)].map(([, integerType, parameterList, scale = 0]) =>
    integerType || parameterList ? Number(scale) : DUCKDB_DEFAULT_SCALE,
  );
}
