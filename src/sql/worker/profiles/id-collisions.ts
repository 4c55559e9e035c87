/**
 * Rejects a join of an `all_profiles` table on an id but not on `_profile`. It would match the rows of one company to
 * those of another. That need not repeat a row, so the check of totals cannot detect it.
 */
import type { DuckDBConnection } from "@duckdb/node-api";
import { quoteSqlString } from "../../../core/text/sql-quote.ts";
import { PROFILE_COLUMN } from "../../parser/qualified-names.ts";
import type { SqlQueryJob } from "../../worker-protocol.ts";
import { type BoundExpression, getBoundFunctionName } from "../bound-plan.ts";
import { getStringLiteral } from "../conversions/column-uses.ts";
import { findLoadedColumns, type LoadedColumn } from "../conversions/loaded-column.ts";
import { WorkerQueryError } from "../errors.ts";
import { getSourceExpressions } from "../lineage.ts";
import type { MaterializedTablesByPlan } from "../materialize-table.ts";
import { IRI_ID_SQL_PATTERN } from "../table-view.ts";

const KEY_NAME_PATTERN = /^(@?id|_row|_parent)$/i;
/** Stands for any profile that the query names, in a constant or as the schema of a table. */
const FIXED_PROFILE = {};

/** A table column that an operand reads, in one branch of an `all_profiles` table or in one of its profiles. */
interface UnionColumn {
  column: LoadedColumn;
  profile?: string;
  /** `FIXED_PROFILE` for a table of one profile, such as `north.clients`. */
  scan: object;
}

/** Throws if `expressions` compare ids regardless of `_profile`, and an id of one profile equals one of another. */
export async function assertNoIdCollisions(
  expressions: BoundExpression[],
  connection: DuckDBConnection,
  job: SqlQueryJob,
  tables: MaterializedTablesByPlan,
): Promise<void> {
  const unionScans = new Set(expressions.flatMap(({ profileScans = [] }) => profileScans));
  if (unionScans.size === 0 || job.allowedGuards?.includes("fanOut")) return;
  const columns = findLoadedColumns(job, tables);
  const profilesByTable = new Map([...tables].map(([{ profile }, table]) => [table, profile]));
  const memberNames = new Set(expressions.filter(({ profileScans }) => profileScans).map(getStringLiteral));
  const areProfilesPaired = createProfilePairingTest(expressions);

  function findUnionColumns(operand: BoundExpression): UnionColumn[] {
    return findScannedColumns(operand).flatMap(({ columnStats, scan }) => {
      const column = columns.find(({ stats }) => stats === columnStats);
      if (!column || !scan) return [];
      const profile = profilesByTable.get(column.table);
      if (unionScans.has(scan)) return { column, scan, profile };
      // The ids of a profile outside the union, such as a shared CRM, may be valid for every company.
      return memberNames.has(profile ?? "") ? { column, scan: FIXED_PROFILE, profile } : [];
    });
  }

  for (const { type = "", expression_class: expressionClass, children = [] } of expressions) {
    if (!/^COMPARE_(EQUAL|NOT_DISTINCT_FROM)$/.test(type)) continue;
    const [left = [], right = []] = children.map(findUnionColumns);
    const bothSides = [...left, ...right];
    // A join condition has no class. It compares two rows even if they come from one scan, as in the self-join of a CTE.
    const isSameRow =
      expressionClass !== undefined && left.some(({ scan }) => right.some((other) => other.scan === scan));
    const isJoin =
      left.length > 0 && right.length > 0 && !isSameRow && bothSides.some(({ scan }) => unionScans.has(scan));
    if (!isJoin || !bothSides.some(({ column }) => isKeyColumn(column))) continue;
    if (areProfilesPaired(bothSides.map(({ scan }) => scan))) continue;
    const [id, leftName, rightName] = (await findCrossProfileMatch(connection, left, right)) ?? [];
    if (id !== undefined)
      throw new WorkerQueryError(
        "fanOut",
        `The join would match rows of different profiles: ${leftName} and ${rightName} both have the id ${id}. Add ${PROFILE_COLUMN} to the join, as in: ON a.${PROFILE_COLUMN} = b.${PROFILE_COLUMN} AND …, with all_profiles on both sides. If this is intended, pass allow: ["fanOut"].`,
      );
  }
}

/**
 * Returns a test of whether the conditions in `expressions` relate the `_profile` of all `scans`: directly, through a
 * chain of equalities, or by fixing each to a constant.
 */
function createProfilePairingTest(expressions: BoundExpression[]): (scans: object[]) => boolean {
  const groupsByMember = new Map<object, Set<object>>();
  const getMembers = (operand: BoundExpression): object[] =>
    getStringLiteral(operand) === undefined
      ? getSourceExpressions(operand).flatMap((source): object[] => source.profileScans ?? [source])
      : [FIXED_PROFILE];
  const isProfile = (operand: BoundExpression): boolean =>
    getSourceExpressions(operand).some(({ profileScans }) => profileScans);
  const explicitPairs: Set<object>[] = [];
  for (const { type = "", isCondition, children = [] } of expressions) {
    if (!isCondition || !type.startsWith("COMPARE_") || children.length !== 2 || !children.some(isProfile)) continue;
    const members = children.flatMap(getMembers);
    if (/_(EQUAL|NOT_DISTINCT_FROM|IN)$/.test(type) && type !== "COMPARE_NOT_IN") {
      const group = new Set(members.flatMap((member) => [...(groupsByMember.get(member) ?? [member])]));
      for (const member of group) groupsByMember.set(member, group);
    }
    // `a._profile <> b._profile` asks for matches between companies, and says nothing about a third table.
    else if (children.every(isProfile)) explicitPairs.push(new Set(members));
  }
  return (scans) =>
    [...groupsByMember.values(), ...explicitPairs].some((group) => scans.every((scan) => group.has(scan)));
}

/** Returns the table columns that `operand` reads, unchanged, through a cast, or as the id part of an IRI. */
function findScannedColumns(operand: BoundExpression): BoundExpression[] {
  return getSourceExpressions(operand).flatMap((source) => {
    if (source.columnStats) return source;
    const isDerived = /^(__cast|url_decode|regexp_extract)$/.test(getBoundFunctionName(source));
    return isDerived ? findScannedColumns(source.children?.[0] ?? {}) : [];
  });
}

function isKeyColumn({ stats: { name, path }, table }: LoadedColumn): boolean {
  return path.length === 1 && (name === table.keyField || KEY_NAME_PATTERN.test(name));
}

/** Returns an id that `left` and `right` have in different profiles, followed by the names of those two columns. */
async function findCrossProfileMatch(
  connection: DuckDBConnection,
  left: UnionColumn[],
  right: UnionColumn[],
): Promise<string[] | undefined> {
  const comparesIris = [...left, ...right].every(({ column }) => column.stats.iriCount > 0);
  const buildIdsSql = (side: UnionColumn[]): string =>
    side
      .map(({ column: { stats, physicalName, qualifiedName, table }, profile = "" }) => {
        const isIdPart = stats.iriCount > 0 && !comparesIris;
        const idSql = isIdPart
          ? `url_decode(regexp_extract(${physicalName}, '${IRI_ID_SQL_PATTERN}', 1))`
          : physicalName;
        return `SELECT DISTINCT ${idSql}::VARCHAR AS id, ${quoteSqlString(profile)} AS profile, ${quoteSqlString(qualifiedName)} AS name FROM ${table.physicalName}`;
      })
      .join(" UNION ALL ");
  const sql = `SELECT left(id, 40), a.name, b.name FROM (${buildIdsSql(left)}) a JOIN (${buildIdsSql(right)}) b USING (id)
    WHERE a.profile <> b.profile ORDER BY ALL LIMIT 1`;
  return (await connection.runAndReadAll(sql)).getRows()[0]?.map(String);
}
