/** Routes `sql.schema` to a profile, and tells the caller how a query names the tables of its other profiles. */

import { CallError } from "../../core/errors.ts";
import { measureResultText } from "../../core/result-limit.ts";
import type { SqlSchemaSummary } from "../../core/sql-result.ts";
import { type CallContext, createTextResult, type ToolResult } from "../../core/tool.ts";
import { FILES_SCHEMA } from "../files/file-names.ts";
import { ALL_PROFILES_SCHEMA, PROFILE_COLUMN, splitQualifiedName } from "../parser/qualified-names.ts";
import type { SqlProfile } from "../profiles/profile-directory.ts";
import { addProfileToError, formatSchemaName, type SqlProfileResolver } from "../profiles/profile-resolver.ts";
import { selectUnionMembers } from "../profiles/union-members.ts";
import { createUnknownSchemaError, createUnknownTableError } from "../query/name-errors.ts";
import { addFileTables, describeFileTable } from "./file-schema.ts";
import { describeSchema } from "./run-schema.ts";
import { isListedSource } from "./table-index.ts";
import { findUsableViews } from "./view-summary.ts";

/** The numbers of names for each profile that the overview of profiles tries, until it fits in a result. */
const NAME_COUNT_LIMITS = [60, 15, 0];
const MAX_PROFILE_NAMES_LENGTH = 200;

/** Implements `sql.schema`. `name` may be qualified. Without `name` and a selected profile, it lists the profiles. */
export async function runSqlSchemaTool(
  resolver: SqlProfileResolver,
  name: string | undefined,
  call: CallContext,
): Promise<ToolResult> {
  const { hostContext } = resolver;
  if (!name) return addFileTables(await describeProfileSchema(resolver, name, call), hostContext, call);
  const [schemaName, localName] = splitQualifiedName(name.toLowerCase());
  // A profile, or a tool such as `files.list`, takes precedence.
  const isFile =
    schemaName === FILES_SCHEMA &&
    hostContext.tableProviders.has(schemaName) &&
    !resolver.findName(schemaName) &&
    !hostContext.tableCatalog.findSource(name);
  return isFile ? describeFileTable(hostContext, localName, call) : describeProfileSchema(resolver, name, call);
}

async function describeProfileSchema(
  resolver: SqlProfileResolver,
  name: string | undefined,
  call: CallContext,
): Promise<ToolResult> {
  const notes = resolver.names.length > 1 ? [buildNamingNote(resolver.names)] : [];
  const describeProfile = (profile: SqlProfile, localName?: string): Promise<ToolResult> => {
    resolver.useProfile(profile);
    return describeSchema(profile.sqlContext, localName, { ...call, caller: profile.caller }, notes);
  };
  const selectedProfile = await resolver.getSelectedProfile();
  const isLocalName = !name || selectedProfile?.sqlContext.tableCatalog.findSource(name);
  const qualified = isLocalName ? undefined : await resolver.resolveQualifiedName(name.replace(/^"(.*)"\./, "$1."));
  if (!qualified) {
    if (selectedProfile) return describeProfile(selectedProfile, name);
    if (!name) return listProfiles(resolver, notes);
    throw name.includes(".") ? createUnknownSchemaError(name, resolver) : resolver.createProfileRequiredError(name);
  }
  const { profiles, localName, isUnion } = qualified;
  const members = isUnion ? selectUnionMembers(profiles, localName.toLowerCase().replace(/\(.*/s, "")) : profiles;
  const [profile] = members;
  if (!profile) throw createUnknownTableError(localName, profiles, name);
  const memberNames = members.map((member) => member.name).join(", ");
  if (isUnion) notes.unshift(`It unites ${memberNames}, and adds the column ${PROFILE_COLUMN}.`);
  notes.unshift(`These are the columns in the profile "${profile.name}".`);
  return describeProfile(profile, localName).catch((error) => Promise.reject(addProfileToError(error, profile)));
}

function buildNamingNote(profileNames: string[]): string {
  const nameList = profileNames.map(formatSchemaName).join(", ");
  return `A query can read several profiles (${nameList.length <= MAX_PROFILE_NAMES_LENGTH ? nameList : "see vitrine.profiles"}): write <profile>.<table>, also in "table" and in the keys of "arguments". ${ALL_PROFILES_SCHEMA}.<table or view> unites them, with a ${PROFILE_COLUMN} column: include it in joins on ids. A query with only such names needs no "_profile".`;
}

async function listProfiles(resolver: SqlProfileResolver, notes: string[]): Promise<ToolResult> {
  const profiles = await Promise.all(resolver.names.map((name) => summarizeProfile(name, resolver)));
  const { limits } = resolver.hostContext.apiClient.settings;
  const texts = NAME_COUNT_LIMITS.map((limit) => {
    const shorten = (names?: string[]): string[] | undefined =>
      names && names.length > limit ? [...names.slice(0, limit), `… ${names.length - limit} more`] : names;
    const summary: SqlSchemaSummary = {
      profiles: profiles.map((profile) => ({
        ...profile,
        tables: shorten(profile.tables),
        views: shorten(profile.views),
      })),
      tables: [],
      views: [],
      examples: [],
      notes: [...notes, 'Pass "_profile" for the columns, joins and examples of one profile.'],
    };
    return JSON.stringify(summary);
  });
  const text = texts.find((candidate) => measureResultText(candidate, limits) <= limits.resultChars);
  if (text === undefined)
    throw new CallError("resultTooLarge", 'The list of profiles exceeds limits.resultChars. Pass "_profile".');
  return createTextResult(text);
}

async function summarizeProfile(
  name: string,
  resolver: SqlProfileResolver,
): Promise<NonNullable<SqlSchemaSummary["profiles"]>[number]> {
  try {
    const { sqlContext, caller, isSqlExcluded } = await resolver.openProfile(name);
    if (isSqlExcluded) return { name, problem: "Its tools settings exclude sql.query." };
    const sources = sqlContext.tableCatalog.getReadableSources(caller);
    const views = findUsableViews(sqlContext, sources).filter(({ isScalar }) => !isScalar);
    return {
      name,
      tables: sources.filter(isListedSource).map((source) => source.name),
      views: views.map(({ signature }) => signature),
    };
  } catch (error) {
    if (error instanceof CallError) return { name, problem: error.message };
    throw error;
  }
}
