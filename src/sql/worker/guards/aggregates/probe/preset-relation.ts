/** Traces a preset's relation as a table, without inlining its definition. */
import { PRESET_MONEY_COLUMNS } from "../../../../preset-relations.ts";
import {
  buildCase,
  buildColumn,
  buildComparison,
  buildConstant,
  buildDerivedTable,
  buildSelect,
  ROW_NUMBER_NODE,
  replaceNode,
} from "../../../syntax/build-nodes.ts";
import type { SyntaxNode } from "../../../syntax/syntax-node.ts";
import { restrictToNonZero } from "./arithmetic.ts";
import { createRelation } from "./relation.ts";
import { buildCompositeId, type Relation, type TraceContext } from "./scope.ts";
import { createTerm, type Trace } from "./trace.ts";

/** The relation's codes are not known before it runs. With two, a total that is not grouped by currency is probed. */
const UNKNOWN_CURRENCY_CODES = ["unknown 1", "unknown 2"];

/** Replaces `from`, the relation `name`, with a subquery that has its `columnNames` and numbers its rows. */
export function tracePresetRelation(
  from: SyntaxNode,
  name: string,
  columnNames: string[],
  context: TraceContext,
): Relation {
  const select = buildSelect(
    columnNames.map((columnName) => buildColumn(columnName)),
    { ...from, alias: context.createName(), column_name_alias: undefined },
  );
  replaceNode(from, buildDerivedTable(select, from.alias, from.column_name_alias));
  const buildRowId = (): SyntaxNode => buildCompositeId([ROW_NUMBER_NODE]);

  function traceColumn(columnName: string): Trace {
    const trace = { terms: [createTerm(columnName, name, buildRowId)], valueKey: columnName };
    if (columnName === "currency") return { ...trace, dependsOnCurrency: true };
    if (!PRESET_MONEY_COLUMNS.includes(columnName)) return { ...trace, isNonAdditive: true };
    const isNonZero = buildComparison(buildColumn(columnName), "NOTEQUAL", buildConstant(0));
    return {
      ...restrictToNonZero(trace, buildColumn(columnName)),
      currency: {
        build: () => buildCase(isNonZero, buildColumn("currency")),
        codes: UNKNOWN_CURRENCY_CODES,
        key: "currency",
        origin: { tableName: "the view", amountPath: [], ancestors: [], currencyPath: ["currency"] },
      },
    };
  }

  const columns = columnNames.map((columnName) => ({ name: columnName, trace: traceColumn(columnName) }));
  return createRelation(select, context, { columns, buildRowId, isUniqueKey: () => false });
}
