/** Builds the worker's job for a query whose tables are loaded. */
import type { Caller } from "../../core/caller.ts";
import { CallError } from "../../core/errors.ts";
import { getIdentifier, tokenizeSql } from "../../core/text/sql-tokenizer.ts";
import type { TableFetchPlan } from "../load/fetch-plan.ts";
import type { PartialTableSnapshot, TableSnapshot } from "../load/snapshot.ts";
import { buildTablePlan } from "../load/table-plan.ts";
import type { SqlProfile } from "../profiles/profile-directory.ts";
import type { SqlProfileResolver } from "../profiles/profile-resolver.ts";
import type { SqlTable } from "../tables/table-catalog.ts";
import { joinCallerKeys, type SqlJobScope, type SqlTablePlan } from "../worker-protocol.ts";
import {
  getFlatTableName,
  isEveryColumnSelected,
  type ResolvedTableReference,
  type SqlQueryAnalysis,
} from "./analyze-query.ts";

const CURRENT_DATE_PATTERN = /^(current_date|today)$/i;

/**
 * Returns the scope of the jobs of a query. Its time zone is that of the selected profile if the query reads it, and
 * otherwise that of its first profile. Throws if the query uses the current date, and its profiles disagree on it.
 */
export function getJobScope(analysis: SqlQueryAnalysis, resolver: SqlProfileResolver, caller: Caller): SqlJobScope {
  const { profiles, sql, viewStatements } = analysis;
  const mainProfile = profiles.find(({ name }) => name === resolver.selectedName) ?? profiles[0];
  const { timeZone } = (mainProfile?.sqlContext ?? resolver.hostContext).apiClient.settings;
  const formatDate = (zone: string): string => new Date().toLocaleDateString("sv", { timeZone: zone });
  const otherProfile = profiles.find(
    (profile) => getTimeZone(profile) !== timeZone && formatDate(getTimeZone(profile)) !== formatDate(timeZone),
  );
  const usesCurrentDate = (text: string): boolean =>
    tokenizeSql(text).some((token) => CURRENT_DATE_PATTERN.test(getIdentifier(token) ?? ""));
  if (otherProfile && [sql, ...viewStatements].some(usesCurrentDate))
    throw new CallError(
      "mixedOffsets",
      `The current date is ${formatDate(timeZone)} in the profile "${mainProfile?.name}", and ${formatDate(getTimeZone(otherProfile))} in "${otherProfile.name}". Write the date in the query.`,
    );
  const callers = profiles.length > 0 ? profiles.map((profile) => profile.caller) : [caller];
  return { callerKey: joinCallerKeys(callers.map(({ identityKey }) => identityKey)), timeZone };
}

/** Builds one plan for each distinct table that the query references. */
export function buildTablePlans(
  analysis: SqlQueryAnalysis,
  snapshots: Map<TableFetchPlan, TableSnapshot>,
): SqlTablePlan[] {
  const snapshotsBySource = new Map([...snapshots].map(([{ source }, snapshot]) => [source, snapshot]));
  const referencesByName = new Map(
    analysis.tableReferences.map((reference) => [getFlatTableName(reference).toLowerCase(), reference]),
  );
  const buildPlan = (reference: ResolvedTableReference, table: SqlTable): SqlTablePlan => {
    const snapshot = snapshotsBySource.get(table.source) as TableSnapshot;
    const parent = table.source.parent?.source;
    const parentTablePlan =
      parent && snapshotsBySource.has(parent) ? buildPlan(reference, { name: parent.name, source: parent }) : undefined;
    return { ...buildProfileTablePlan(table, snapshot, reference, analysis), parentTablePlan };
  };
  return [
    ...[...referencesByName.values()].map((reference) => buildPlan(reference, reference.table)),
    ...[...analysis.providedTables].map(([name, { plan, selectsAllColumns }]) => ({
      ...plan,
      name,
      selectsAllColumns,
    })),
  ];
}

/** Builds the plan of `table`, with the name prefix and the time zone of `profile`. */
export function buildProfileTablePlan(
  table: SqlTable,
  snapshot: PartialTableSnapshot,
  { profile, prefix }: Pick<ResolvedTableReference, "profile" | "prefix">,
  analysis: SqlQueryAnalysis,
): SqlTablePlan {
  return {
    ...buildTablePlan(table, snapshot, isEveryColumnSelected(table, analysis)),
    name: prefix + table.name,
    profile: profile.name,
    timeZone: getTimeZone(profile),
  };
}

function getTimeZone({ sqlContext }: SqlProfile): string {
  return sqlContext.apiClient.settings.timeZone;
}
