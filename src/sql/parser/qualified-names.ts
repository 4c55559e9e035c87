/**
 * Names such as `north.invoices`. A worker has no schema for each profile, where a profile could be named like one of
 * DuckDB's own. It uses a flat name instead: one quoted identifier that contains the dot.
 */

export const ALL_PROFILES_SCHEMA = "all_profiles";
/** The column of an `all_profiles` table that has the name of each row's profile. */
export const PROFILE_COLUMN = "_profile";

/** Splits the flat `name` at its first dot. The schema name is "" if there is none. */
export function splitQualifiedName(name: string): [schemaName: string, localName: string] {
  const dotIndex = name.indexOf(".");
  return dotIndex < 0 ? ["", name] : [name.slice(0, dotIndex), name.slice(dotIndex + 1)];
}

export function getLocalName(name: string): string {
  return splitQualifiedName(name)[1];
}

/** Returns what precedes the names of `profileName` in a worker. */
export function getNamePrefix(profileName = ""): string {
  return `${profileName.toLowerCase()}.`;
}

/** Returns the flat name of the `all_profiles` table that includes the table `name`. */
export function getUnionName(name: string): string {
  return `${ALL_PROFILES_SCHEMA}.${getLocalName(name).toLowerCase()}`;
}
