/** Resolves the keys of a query's `arguments` to table sources. */
import { CallError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json/lossless.ts";
import { formatSuggestion } from "../../core/text/suggestions.ts";
import { truncateText } from "../../core/text/words.ts";
import { ALL_PROFILES_SCHEMA, splitQualifiedName } from "../parser/qualified-names.ts";
import type { SqlProfile } from "../profiles/profile-directory.ts";
import type { SqlProfileResolver } from "../profiles/profile-resolver.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import type { SqlQueryAnalysis } from "./analyze-query.ts";

/** One entry of `arguments`. An `all_profiles` key has a source in each profile that has the table. */
export interface TableArgumentsEntry {
  key: string;
  sources: SqlTableSource[];
  args: JsonObject;
  keyKind: "unqualified" | "qualified" | "union";
}

/** Returns the non-empty entries of `argsByKey`. The name of a child table resolves to its parent's source. */
export async function resolveArgumentEntries(
  resolver: SqlProfileResolver,
  argsByKey: Record<string, JsonObject>,
): Promise<TableArgumentsEntry[]> {
  const entries: TableArgumentsEntry[] = [];
  const selectedProfile = await resolver.getSelectedProfile();
  for (const [key, args] of Object.entries(argsByKey)) {
    // A key can also be a tool name, such as `invoices.list`.
    const isToolName = selectedProfile?.sqlContext.tableCatalog.findSource(key) !== undefined;
    const qualified = isToolName ? undefined : await resolver.resolveQualifiedName(key.replace(/^"(.*)"\./, "$1."));
    if (!qualified && !selectedProfile && !splitQualifiedName(key)[0]) throw resolver.createProfileRequiredError(key);
    const profiles = qualified?.profiles ?? (selectedProfile ? [selectedProfile] : []);
    const sources = findSources(key, qualified?.localName ?? key, profiles);
    const keyKind = qualified ? (qualified.isUnion ? "union" : "qualified") : "unqualified";
    const samePrecedenceEntries = entries.filter((entry) => (entry.keyKind === "union") === (keyKind === "union"));
    const sharedSource = sources.find((source) =>
      samePrecedenceEntries.some((entry) => entry.sources.includes(source)),
    );
    if (sharedSource)
      throw new CallError(
        "conflictingArguments",
        `arguments: "${truncateText(key, 100)}" is fetched as part of ${sharedSource.name}, which already has arguments. Merge the two entries.`,
      );
    if (Object.keys(args).length > 0) entries.push({ key, sources, args, keyKind });
  }
  return entries;
}

function findSources(key: string, localName: string, profiles: SqlProfile[]): SqlTableSource[] {
  const sources = profiles.flatMap(
    ({ sqlContext: { tableCatalog } }) =>
      tableCatalog.findSource(localName) ?? tableCatalog.findTable(localName)?.source ?? [],
  );
  if (sources.length > 0) return sources;
  const allowedNames = profiles.flatMap(({ sqlContext, caller }) =>
    sqlContext.tableCatalog.getAllowedSources(caller).map(({ name }) => name),
  );
  throw new CallError(
    "unknownArgument",
    `arguments: there is no table "${truncateText(key, 100)}".${formatSuggestion(localName, [...new Set(allowedNames)])}`,
  );
}

/** Returns the arguments of each source. Those for one profile take precedence over those for all profiles. */
export function groupArgumentsBySource(entries: TableArgumentsEntry[]): Map<SqlTableSource, JsonObject> {
  const argsBySource = new Map<SqlTableSource, JsonObject>();
  for (const { sources, args, keyKind } of entries) {
    for (const source of sources) {
      const previous = argsBySource.get(source);
      argsBySource.set(source, keyKind === "union" ? { ...args, ...previous } : { ...previous, ...args });
    }
  }
  return argsBySource;
}

/** Throws if one of `entries` applies to none of `fetchedSources`, or would silently filter one profile of a union. */
export function assertArgumentsApply(
  entries: TableArgumentsEntry[],
  fetchedSources: SqlTableSource[],
  { omittedProfilesByUnion }: SqlQueryAnalysis,
): void {
  for (const { key, sources, keyKind } of entries) {
    const name = keyKind === "unqualified" ? sources[0]?.name : truncateText(key, 100);
    if (!sources.some((source) => fetchedSources.includes(source)))
      throw new CallError(
        "unusedTableArguments",
        `arguments.${name}: the query does not read that table. Remove the entry.`,
      );
    if (keyKind === "unqualified" && omittedProfilesByUnion.size > 0)
      throw new CallError(
        "conflictingArguments",
        `arguments.${name} is ambiguous in a query over ${ALL_PROFILES_SCHEMA}. Use the key "${ALL_PROFILES_SCHEMA}.${name}" for every profile, or "<profile>.${name}" for one.`,
      );
  }
}
