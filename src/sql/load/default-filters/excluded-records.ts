/** Rejects a query that asks for the deleted records or test data that a table does not contain. */
import { normalizeName } from "../../../core/text/words.ts";
import { isDeletedValue, toPhrase } from "../../../namespaces/default-filters/vocabulary.ts";
import { getTableAlias, type SqlAstNode } from "../../parser/ast.ts";
import { findColumnTests, type SqlColumnTest } from "../../parser/conditions.ts";
import type { SqlTableReference } from "../../parser/validate-statement.ts";
import type { TableFetchPlan } from "../fetch-plan.ts";
import { createDefaultFilterError } from "./errors.ts";
import { getSourceDefaultFilters, isFilteredField, type SourceDefaultFilter } from "./source-filters.ts";

const DELETION_COLUMN_PATTERN = /^(is|date)?(soft)?(deleted|trashed|removed|purged)(at|on|date|time)?$/;
const FALSE_LITERAL_PATTERN = /^(false|f|0|no|n|)$/i;

/**
 * Throws if a condition of the query selects rows that a default of `fetchPlan` keeps out of the table, because the
 * result would suggest that there are none. `references` are the query's references to that table.
 */
export function assertNoExcludedRecordsSelected(
  { source, args }: TableFetchPlan,
  references: SqlTableReference[],
  { statement, tableReferences }: { statement: SqlAstNode; tableReferences: SqlTableReference[] },
): void {
  const filters = getSourceDefaultFilters(source, args).filter(
    ({ rule, enumValues }) => rule === "deletedOrTestData" || enumValues.some(isDeletedValue),
  );
  if (filters.length === 0) return;
  const ownAliases = references.map(({ node }) => getTableAlias(node));
  const otherAliases = tableReferences
    .map(({ node }) => getTableAlias(node))
    .filter((name) => !ownAliases.includes(name));
  // A SELECT that reads only another table tests the columns of that table.
  const otherSelectNodes = tableReferences.flatMap(({ selectNode }) =>
    selectNode?.from_table?.type !== "BASE_TABLE" || references.some((own) => own.selectNode === selectNode)
      ? []
      : selectNode,
  );
  const tests = findColumnTests(
    [statement, ...references.map(({ selectNode }) => selectNode)],
    otherSelectNodes,
  ).filter(({ nameParts }) => !otherAliases.includes(nameParts.at(-2) ?? "."));
  const selectedFilters = filters.filter((filter) => tests.some((test) => selectsExcludedRecords(filter, test)));
  if (selectedFilters.length === 0) return;
  const reason = "A condition selects deleted records or test data, which the table does not contain.";
  throw createDefaultFilterError(source, selectedFilters, reason);
}

function selectsExcludedRecords(
  filter: SourceDefaultFilter,
  { nameParts, literal, isNegated }: SqlColumnTest,
): boolean {
  const column = nameParts.at(-1) ?? "";
  const isDeletedState = !isNegated && isDeletedValue(literal);
  const concernsDeletion = [...toPhrase(filter.declaration.name).split(" "), ...filter.enumValues].some(isDeletedValue);
  if (isDeletedState) return concernsDeletion && (/stat(us|e)$/.test(column) || isFilteredField(filter, column));
  const isFlagColumn = concernsDeletion
    ? DELETION_COLUMN_PATTERN.test(normalizeName(column))
    : isFilteredField(filter, column);
  return isFlagColumn && isNegated === (literal !== undefined && FALSE_LITERAL_PATTERN.test(literal));
}
