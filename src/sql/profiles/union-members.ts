/** Decides which profiles `all_profiles.<name>` reads, and builds the view that unites them. */
import { CallError } from "../../core/errors.ts";
import { quoteSqlIdentifier, quoteSqlString } from "../../core/text/sql-quote.ts";
import type { SqlContext } from "../context.ts";
import { ALLOWED_TABLE_FUNCTIONS } from "../parser/allowlist.ts";
import { findFromItems } from "../parser/from-items.ts";
import { ALL_PROFILES_SCHEMA, getNamePrefix, PROFILE_COLUMN } from "../parser/qualified-names.ts";
import type { SqlView } from "../views.ts";
import type { SqlProfile } from "./profile-directory.ts";

/**
 * Returns those of `profiles` that have the table or view `name`, which is in lowercase. Throws if one lacks it although
 * it should have it, because the result would then be a consolidation without that company.
 */
export function selectUnionMembers(profiles: SqlProfile[], name: string): SqlProfile[] {
  const members = profiles.filter(({ sqlContext }) => hasRelation(sqlContext, name));
  const incompleteProfile = profiles.find(
    (profile) => !members.includes(profile) && isOmissionAnError(profile, name, members),
  );
  if (!incompleteProfile) return members;
  const reason = incompleteProfile.sqlContext.omittedViews.get(name);
  throw new CallError(
    "viewMissingInProfile",
    `The profile "${incompleteProfile.name}" has no view ${name}, so ${ALL_PROFILES_SCHEMA}.${name} would lack its rows. ${reason ? `${reason} ` : ""}Define that view for it, or unite the other profiles by name with UNION ALL BY NAME.`,
  );
}

/**
 * Whether `profile`, which lacks `name`, keeps the same kind of records as the `members` that have it. That is so if
 * its preset omits the view `name`, or if `profile` has another view of one of those members. A bank has none.
 */
export function isOmissionAnError({ sqlContext }: SqlProfile, name: string, members: SqlProfile[]): boolean {
  if (sqlContext.omittedViews.has(name)) return true;
  const viewNames = [...sqlContext.views.keys()].filter(
    (viewName) => findView(sqlContext, viewName) && hasRelation(sqlContext, viewName),
  );
  return members.some(
    (member) =>
      findView(member.sqlContext, name) &&
      viewNames.some((viewName) => findView(member.sqlContext, viewName) && hasRelation(member.sqlContext, viewName)),
  );
}

/** Returns the view or table macro `name`. A table source takes precedence over a view of the same name. */
export function findView({ views, tableCatalog }: SqlContext, name: string): SqlView | undefined {
  const view = views.get(name);
  return view && !view.isScalar && (view.isMacro || !tableCatalog.findSource(name)) ? view : undefined;
}

/** Whether an API has the table or view `name`. It does not have an inherited view if it has none of that view's tables. */
function hasRelation(sqlContext: SqlContext, name: string, visitedNames = new Set<string>()): boolean {
  const view = findView(sqlContext, name);
  if (!view) return sqlContext.tableCatalog.findTable(name) !== undefined;
  if (visitedNames.has(name)) return false;
  visitedNames.add(name);
  const itemNames = findFromItems(view.selectStatement)
    .map((item) => ({ ...item, name: item.name.toLowerCase() }))
    .filter((item) => item.kind !== "cte" && !item.name.includes(".") && !ALLOWED_TABLE_FUNCTIONS.has(item.name));
  return itemNames.length === 0 || itemNames.some((item) => hasRelation(sqlContext, item.name, visitedNames));
}

/** Builds the statement that creates `all_profiles.<name>` from the flat names of `members`. */
export function buildUnionStatement(name: string, members: SqlProfile[]): string {
  const macros = members.map(({ sqlContext }) => findView(sqlContext, name)).map((view) => view?.isMacro && view);
  const parameterLists = macros.map((macro) => (macro ? macro.signature.slice(name.length) : ""));
  const otherIndex = parameterLists.findIndex((list) => list.toLowerCase() !== parameterLists[0]?.toLowerCase());
  if (otherIndex >= 0)
    throw new CallError(
      "invalidViewCall",
      `${ALL_PROFILES_SCHEMA}.${name} cannot be used: it is ${name}${parameterLists[0]} in the profile "${members[0]?.name}", and ${name}${parameterLists[otherIndex]} in "${members[otherIndex]?.name}". Unite them by name with UNION ALL BY NAME.`,
    );
  const [macro] = macros;
  const argumentList = macro
    ? `(${macro.parameters.map((parameter) => (parameter.hasDefault ? `${parameter.name} := ${parameter.name}` : parameter.name))})`
    : "";
  const branches = members.map(
    (member) =>
      `SELECT ${quoteSqlString(member.name ?? "")} AS ${PROFILE_COLUMN}, * FROM ${quoteSqlIdentifier(getNamePrefix(member.name) + name)}${argumentList}`,
  );
  const header = `${macro ? "MACRO" : "VIEW"} ${quoteSqlIdentifier(`${ALL_PROFILES_SCHEMA}.${name}`)}${parameterLists[0]}`;
  return `CREATE TEMP ${header} AS ${macro ? "TABLE " : ""}${branches.join(" UNION ALL BY NAME ")}`;
}
