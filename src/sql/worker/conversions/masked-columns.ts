/** Rejects computations on masked values. Every secret has the same mask, so their results would be wrong. */
import { MASK } from "../../../core/json/secret-fields.ts";
import { quoteSqlString } from "../../../core/text/sql-quote.ts";
import { type BoundExpression, getBoundFunctionName } from "../bound-plan.ts";
import { buildRaiseErrorSql, WorkerQueryError } from "../errors.ts";
import { getSourceExpressions } from "../lineage.ts";
import { type ColumnUse, getStringLiteral } from "./column-uses.ts";
import { JSON_EXTRACTION_PATTERN } from "./json-values.ts";
import type { ConversionContext, LoadedColumn } from "./loaded-column.ts";

/** Functions that read only the structure of a JSON value. */
const JSON_STRUCTURE_PATTERN = /^json_(keys|exists|valid)$/;
/** Captures the last key of a JSON path or JSON pointer. */
const LAST_KEY_PATTERN = /([^$./"[\]*]+)"?$/;

export function isMaskedColumn({ stats }: LoadedColumn): boolean {
  return stats.maskedCount > 0;
}

export function createMaskedColumnError({ qualifiedName, stats }: LoadedColumn): WorkerQueryError {
  const subject = stats.isStagedAsJson ? `A member of ${qualifiedName}` : qualifiedName;
  return new WorkerQueryError(
    "maskedColumn",
    `${subject} is masked: each secret value is "${MASK}", so it cannot be compared, grouped, joined, ordered or computed on. Select it unchanged, test it with IS NULL, or use another column. If it is no secret, the operator can add its name to tools.unmask or remove it from tools.mask.`,
  );
}

/** Throws if the query computes on a masked column. If only some rows are masked, it fails when it reads one of them. */
export function checkMaskedColumns(context: ConversionContext): void {
  for (const use of context.uses) {
    const column = findMaskedColumn(use.source, context);
    if (!column || isMaskSafeUse(use)) continue;
    const error = createMaskedColumnError(column);
    const { stats, type, physicalName } = column;
    if (type.kind !== "text" || stats.maskedCount + stats.emptyStringCount === stats.valueCount) throw error;
    const raiseSql = buildRaiseErrorSql("maskedColumn", quoteSqlString(error.message));
    context.conversions.set(stats, `CASE WHEN ${physicalName} = '${MASK}' THEN ${raiseSql} ELSE ${physicalName} END`);
  }
}

function isMaskSafeUse(use: ColumnUse): boolean {
  const { kind, consumer = {} } = use;
  // NULL and "" are never masked, so a comparison with "" is exact.
  if (kind === "equality")
    return consumer.children?.length === 2 && consumer.children.map(getStringLiteral).includes("");
  const functionName = getBoundFunctionName(consumer);
  return (
    kind === "output" ||
    kind === "nullTest" ||
    JSON_EXTRACTION_PATTERN.test(functionName) ||
    JSON_STRUCTURE_PATTERN.test(functionName)
  );
}

/** Returns the masked column whose masks `source` can contain: the column itself, or the JSON that it extracts from. */
function findMaskedColumn(source: BoundExpression, context: ConversionContext): LoadedColumn | undefined {
  const { columnStats, children: [json = {}, path = {}] = [] } = source;
  if (columnStats) return columnStats.maskedCount > 0 ? context.columns.get(columnStats) : undefined;
  if (!JSON_EXTRACTION_PATTERN.test(getBoundFunctionName(source))) return undefined;
  const lastKey = LAST_KEY_PATTERN.exec(getStringLiteral(path) ?? "")?.[1];
  return getSourceExpressions(json)
    .map((jsonSource) => findMaskedColumn(jsonSource, context))
    .find((column) => {
      const maskedKeys = column?.stats.maskedKeys;
      // A key that contains path syntax is matched by its last part.
      const isMaskedKey = (key: string): boolean =>
        key === "*" || (LAST_KEY_PATTERN.exec(key)?.[1] ?? lastKey) === lastKey;
      return maskedKeys && (lastKey === undefined || [...maskedKeys].some(isMaskedKey));
    });
}
