/** Handles a column that has different types in the same table of two profiles, or that one of them lacks. */
import { truncateText } from "../../../core/text/words.ts";
import { getUnionName } from "../../parser/qualified-names.ts";
import type { SqlQueryJob } from "../../worker-protocol.ts";
import type { BoundExpression } from "../bound-plan.ts";
import { findColumnUses } from "../conversions/column-uses.ts";
import { findLoadedColumns, isEmptyTextColumn } from "../conversions/loaded-column.ts";
import { WorkerQueryError } from "../errors.ts";
import { getSourceExpressions } from "../lineage.ts";
import type { MaterializedTablesByPlan } from "../materialize-table.ts";
import { findReferencedColumns, MAX_DIAGNOSTIC_CHARS } from "../referenced-columns.ts";
import type { ColumnConversions } from "../table-view.ts";
import { findPeerPlans } from "./peer-tables.ts";

/** Returns conversions that give each column without values the type that it has in another profile. */
export function adoptPeerTypes(job: SqlQueryJob, tables: MaterializedTablesByPlan): ColumnConversions {
  const conversions: ColumnConversions = new Map();
  for (const [plan, table] of tables) {
    const peerPlans = findPeerPlans(plan, tables.keys());
    if (peerPlans.length === 0) continue;
    const peerColumns = findLoadedColumns(job, new Map([...tables].filter(([peer]) => peerPlans.includes(peer))));
    for (const { stats } of findLoadedColumns(job, new Map([[plan, table]])).filter(isEmptyTextColumn)) {
      const path = stats.path.join(".").toLowerCase();
      const peer = peerColumns.find(
        (column) => column.stats.path.join(".").toLowerCase() === path && !isEmptyTextColumn(column),
      );
      if (peer && peer.type.sqlType !== "VARCHAR")
        conversions.set(stats, peer.type.kind === "object" ? "NULL" : `NULL::${peer.type.sqlType}`);
    }
  }
  return conversions;
}

/** Throws if `expressions` order or compare the numbers of one profile as text, because another profile has text there. */
export function assertNoNumbersOrderedAsText(
  expressions: BoundExpression[],
  job: SqlQueryJob,
  tables: MaterializedTablesByPlan,
): void {
  if (!expressions.some(({ profileScans }) => profileScans)) return;
  const columns = findLoadedColumns(job, tables);
  const findColumn = ({ columnStats }: BoundExpression) => columns.find(({ stats }) => stats === columnStats);
  for (const { kind, operand, consumer } of findColumnUses(expressions)) {
    if (kind !== "order" && kind !== "range") continue;
    const sources = getSourceExpressions(operand);
    const textColumn = sources.map(findColumn).find((column) => column?.type.sqlType === "VARCHAR");
    const numberColumn = sources
      .flatMap(({ return_type, children: [input] = [] }) => (return_type?.id === "VARCHAR" && input) || [])
      .flatMap((input) => getSourceExpressions(input).map(findColumn))
      .find((column) => /^(integer|decimal)$/.test(column?.type.kind ?? "") && column?.table !== textColumn?.table);
    // The order of ids has no meaning, unless it selects rows.
    if (!textColumn || !numberColumn || (!consumer && /id$/i.test(textColumn.stats.name))) continue;
    throw new WorkerQueryError(
      "ambiguousNumericText",
      `${numberColumn.qualifiedName} is ${numberColumn.type.sqlType} and ${textColumn.qualifiedName} is VARCHAR, so their union is text, where "9" sorts after "10". For numeric order, use TRY_CAST(${textColumn.stats.name} AS DECIMAL(38,${Math.max(numberColumn.stats.maxScale, textColumn.stats.maxScale)})). For text order, use ${textColumn.stats.name} || ''.`,
    );
  }
}

/** Returns a warning for each member of an `all_profiles` table that has rows, but not a column that the query names. */
export function buildMissingColumnWarnings(job: SqlQueryJob, tables: MaterializedTablesByPlan): string[] {
  return [...tables].flatMap(([plan, { rowCount, rootStats }]) => {
    const unionName = `"${getUnionName(plan.name)}"`;
    if (rowCount === 0 || !job.viewStatements.some((statement) => statement.includes(unionName))) return [];
    const peerPlans = findPeerPlans(plan, tables.keys());
    const ownNames = new Set([...rootStats.children.values()].map(({ name }) => name.toLowerCase()));
    const missingNames = findReferencedColumns(job, new Map([...tables].filter(([peer]) => peerPlans.includes(peer))))
      .filter(({ columnStats: { name, path } }) => path.length === 1 && !ownNames.has(name.toLowerCase()))
      .map(({ columnStats }) => columnStats.name);
    const warning = `${plan.name} lacks these columns, which are NULL in its rows: ${[...new Set(missingNames)].join(", ")}.`;
    return missingNames.length > 0 ? truncateText(warning, MAX_DIAGNOSTIC_CHARS) : [];
  });
}
