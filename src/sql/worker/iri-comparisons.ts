/** Rejects queries that compare IRIs with ids, because such a comparison silently matches no row. */
import { quoteSqlString } from "../../core/text/sql-quote.ts";
import { truncateText } from "../../core/text/words.ts";
import { isUrlFieldName } from "../tables/column-name-hints.ts";
import { type BoundExpression, getBoundFunctionName } from "./bound-plan.ts";
import type { ColumnStats } from "./column-stats.ts";
import { WorkerQueryError } from "./errors.ts";
import { getSourceExpressions } from "./lineage.ts";
import type { MaterializedTable } from "./materialize-table.ts";
import { IRI_ID_SQL_PATTERN } from "./table-view.ts";
import { findIriColumns } from "./visible-columns.ts";

/** One source of the values of a comparison operand. At most one field is set, and none for a computed value. */
interface OperandSource {
  /** The values come from this column. */
  columnStats?: ColumnStats;
  /** The values are the ids that `<name>_id` extracts from this IRI column. */
  idSourceColumn?: ColumnStats;
  /** The value is this string literal. */
  literal?: string;
}

const EQUALITY_TYPE_PATTERN = /^COMPARE_(EQUAL|NOTEQUAL|(NOT_)?(DISTINCT_FROM|IN))$/;
const MEMBERSHIP_FUNCTION_PATTERN = /^(list|array)_(contains|has|has_any|has_all|position|indexof)$/;
const ID_COLUMN_NAME_PATTERN = /^id$|_id$/i;
/** Starts with `/collection/id` or `https://host/path`. */
const IRI_LITERAL_PATTERN = /^(https?:\/)?\/[^/]+\/[^/]/;
/** Is not empty and contains no slash. */
const NON_IRI_LITERAL_PATTERN = /^[^/]+$/;
const MAX_VALUE_CHARS = 100;

/** Throws if an equality or membership test in `expressions` has only IRIs on one side and no IRIs on the other. */
export function assertNoIriIdComparison(expressions: BoundExpression[], tables: MaterializedTable[]): void {
  for (const comparison of expressions.filter(isEqualityOrMembershipTest)) {
    // `IN` has one right operand per list item.
    const [left = [], ...rightOperands] = (comparison.children ?? []).map(resolveOperandSources);
    for (const right of rightOperands) {
      const message = describeIriIdMismatch(left, right, tables) ?? describeIriIdMismatch(right, left, tables);
      if (message) throw new WorkerQueryError("iriComparedWithId", message);
    }
  }
}

function isEqualityOrMembershipTest(expression: BoundExpression): boolean {
  const functionName = getBoundFunctionName(expression);
  const [firstArgument] = expression.children ?? [];
  const isFirstArgumentList = (firstArgument?.return_type ?? firstArgument?.value?.type)?.id === "LIST";
  return (
    EQUALITY_TYPE_PATTERN.test(expression.type ?? "") ||
    MEMBERSHIP_FUNCTION_PATTERN.test(functionName) ||
    (functionName === "contains" && isFirstArgumentList)
  );
}

/** Returns an error message if `leftSources` are IRIs and `rightSources` are not, or if they are ids and IRI literals. */
function describeIriIdMismatch(
  leftSources: OperandSource[],
  rightSources: OperandSource[],
  tables: MaterializedTable[],
): string | undefined {
  const [left] = leftSources;
  const [right] = rightSources;
  if (!left || !right) return undefined;
  const leftLabel = getSourceColumnName(left);
  const rightLabel = truncateText(
    right.literal === undefined ? getSourceColumnName(right) : quoteSqlString(right.literal),
    MAX_VALUE_CHARS,
  );
  if (left.columnStats && leftSources.every(hasOnlyIris) && rightSources.every(hasNoIris)) {
    const { name, sampleIri = "" } = left.columnStats;
    const hint = tables.flatMap(findIriColumns).includes(left.columnStats)
      ? `Use ${name}_id, which contains only the id.`
      : `Compare it with an IRI, such as "@id", or extract the id with split_part(rtrim(…, '/'), '/', -1).`;
    return `${leftLabel} contains IRIs such as ${truncateText(sampleIri, MAX_VALUE_CHARS)}, so it never equals ${rightLabel}. ${hint}`;
  }
  if (leftSources.every(isIdColumn) && rightSources.every(({ literal = "" }) => IRI_LITERAL_PATTERN.test(literal)))
    return `${leftLabel} contains ids, not IRIs, so it never equals ${rightLabel}. Use the last segment of the IRI.`;
  return undefined;
}

/** Whether the source is a column whose non-empty values, or array items, are all IRIs. */
function hasOnlyIris({ columnStats }: OperandSource): boolean {
  if (columnStats?.sampleIri === undefined || isUrlFieldName(columnStats.name)) return false;
  return columnStats.hasCategory("array")
    ? columnStats.hasOnlyIriItems
    : columnStats.iriCount + columnStats.emptyStringCount === columnStats.valueCount;
}

/** Whether the source is known to have non-empty values, of which none is an IRI. */
function hasNoIris({ columnStats, idSourceColumn, literal }: OperandSource): boolean {
  if (!columnStats) return idSourceColumn !== undefined || NON_IRI_LITERAL_PATTERN.test(literal ?? "");
  return (
    columnStats.sampleIri === undefined &&
    !columnStats.isStagedAsJson &&
    !columnStats.hasCategory("array") &&
    columnStats.valueCount > columnStats.emptyStringCount
  );
}

function isIdColumn(source: OperandSource): boolean {
  return hasNoIris(source) && ID_COLUMN_NAME_PATTERN.test(getSourceColumnName(source));
}

function getSourceColumnName({ columnStats, idSourceColumn }: OperandSource): string {
  return idSourceColumn ? `${idSourceColumn.name}_id` : (columnStats?.path.join(".") ?? "");
}

function resolveOperandSources(operand: BoundExpression): OperandSource[] {
  return getSourceExpressions(operand).flatMap((expression): OperandSource[] => {
    const { columnStats, value: constant, children: [argument = {}] = [] } = expression;
    const functionName = getBoundFunctionName(expression);
    if (functionName === "__cast") return resolveOperandSources(argument);
    if (constant) return getConstantStrings(constant.value).map((literal) => ({ literal }));
    // table-view.ts defines `<name>_id` as `url_decode(regexp_extract(iri, IRI_ID_SQL_PATTERN, 1))`.
    const [iri = {}, pattern] = argument.children ?? [];
    const isIdExtraction = functionName === "url_decode" && pattern?.value?.value === IRI_ID_SQL_PATTERN;
    if (!isIdExtraction) return [{ columnStats }];
    return resolveOperandSources(iri).map((source) => ({ idSourceColumn: source.columnStats }));
  });
}

/** Flattens `value`, a serialized constant or list of constants. An item that is not a string becomes `undefined`. */
function getConstantStrings(value: unknown): (string | undefined)[] {
  const items = (value as { children?: { value?: unknown }[] }).children;
  if (items) return items.flatMap((item) => getConstantStrings(item.value ?? {}));
  return [typeof value === "string" ? value : undefined];
}
