/** The errors for names that do not resolve. They mention only what the caller may read. */
import { CallError } from "../../core/errors.ts";
import { formatSuggestion } from "../../core/text/suggestions.ts";
import { truncateText } from "../../core/text/words.ts";
import { ALL_PROFILES_SCHEMA, getLocalName, splitQualifiedName } from "../parser/qualified-names.ts";
import type { SqlProfile } from "../profiles/profile-directory.ts";
import type { SqlProfileResolver } from "../profiles/profile-resolver.ts";
import { getChildTables } from "../tables/table-catalog.ts";

/** Creates the error for the table `name`, which none of `profiles` has. The message calls it `displayName`. */
export function createUnknownTableError(name: string, profiles: SqlProfile[], displayName: string = name): CallError {
  const knownNames = profiles.flatMap(({ sqlContext: { tableCatalog, views }, caller }) => {
    const allowedSources = tableCatalog.getReadableSources(caller);
    // Listing child tables builds a row schema, so only sources that are a prefix of `name`, plural aside, are expanded.
    const childTables = allowedSources
      .filter((source) => name.toLowerCase().startsWith(source.name.toLowerCase().slice(0, -1)))
      .flatMap((source) => getChildTables(source));
    return [...[...allowedSources, ...childTables].map((table) => table.name), ...views.keys()];
  });
  return new CallError(
    "unknownTable",
    `There is no table "${truncateText(displayName, 100)}".${formatSuggestion(name, [...new Set(knownNames)])} sql.schema lists the tables.`,
  );
}

/** Creates the error for the qualified `name`, whose schema is unknown. `viewName` is the view that contains it, if any. */
export function createUnknownSchemaError(name: string, resolver: SqlProfileResolver, viewName?: string): CallError {
  if (viewName !== undefined)
    return new CallError(
      "invalidViewCall",
      `The view ${getLocalName(viewName)} cannot be used: it reads a table that is not available to this caller.`,
    );
  const { names, hostContext } = resolver;
  const schemaNames = [
    ...names,
    ...(names.length > 0 ? [ALL_PROFILES_SCHEMA] : []),
    ...hostContext.tableProviders.keys(),
  ];
  const rule =
    schemaNames.length > 0
      ? `the name before the dot must be one of ${schemaNames.join(", ")}.${formatSuggestion(splitQualifiedName(name)[0], schemaNames)}`
      : "names cannot contain a dot.";
  return new CallError(
    "unknownTable",
    `There is no table "${truncateText(name, 100)}": ${rule} sql.schema lists the names.`,
  );
}
