/** Decides which of a preset's views this version of the API supports, and why the others are omitted. */
import { CallError } from "../core/errors.ts";
import { getIdentifier, isKeyword, removeComments, tokenizeSql } from "../core/text/sql-tokenizer.ts";
import { findFromItems } from "./parser/from-items.ts";
import { findNestedArrays, type SqlValueSchema } from "./tables/row-schema.ts";
import type { SqlTableCatalog } from "./tables/table-catalog.ts";
import type { SqlView, SqlViewDefinitions } from "./views.ts";

export interface SqlViewCatalog {
  views: ReadonlyMap<string, SqlView>;
  /** The reason for each view that this API does not have, by its lowercase name. No name is in `views` too. */
  omittedViews: ReadonlyMap<string, string>;
}

/** Selects for each name the first of its preset definitions whose tables, columns and views all exist. */
export function resolveViewCatalog(
  { views: fixedViews, presetViews, omittedViews: declaredReasons }: SqlViewDefinitions,
  tableCatalog: SqlTableCatalog,
): SqlViewCatalog {
  const views = new Map<string, SqlView>();
  const reasonByName = new Map([...declaredReasons].filter(([name]) => !fixedViews.has(name)));
  const presetNames = new Set(presetViews.map(({ name }) => name));

  /** Returns why the view `name` is omitted, or `undefined` if it is not. */
  function resolveView(name: string): string | undefined {
    if (fixedViews.has(name) || views.has(name) || reasonByName.has(name)) return reasonByName.get(name);
    reasonByName.set(name, `${name} has a circular definition.`);
    for (const view of presetViews.filter((candidate) => candidate.name === name)) {
      const reason = findMissingDependency(view);
      if (reason === undefined) {
        views.set(name, view);
        reasonByName.delete(name);
        break;
      }
      reasonByName.set(name, reason);
    }
    return reasonByName.get(name);
  }

  function findMissingDependency({ selectStatement }: SqlView): string | undefined {
    for (const { name, kind } of findFromItems(selectStatement)) {
      const key = name.toLowerCase();
      if (kind === "cte" || fixedViews.has(key)) continue;
      const isView = presetNames.has(key) && (kind === "call" || !tableCatalog.findSource(key));
      const reason = isView ? resolveView(key) : undefined;
      if (reason !== undefined) return reason;
      if (!isView && key.startsWith("_")) return `The preset does not define ${name}.`;
      if (!isView && kind !== "call" && !findRowSchema(name, tableCatalog))
        return `It needs the table ${name}, which the spec lacks or the settings exclude or rename.`;
    }
    const column = findMissingColumn(selectStatement, tableCatalog);
    return column && `It needs the column ${column}, which the spec lacks.`;
  }

  for (const name of presetNames) resolveView(name);
  const orderedViews = presetViews.filter((view) => views.get(view.name) === view);
  return {
    views: new Map([...orderedViews.map((view) => [view.name, view] as const), ...fixedViews]),
    omittedViews: new Map([...reasonByName].filter(([name]) => !name.startsWith("_"))),
  };
}

/** Throws if `name` is an omitted view. The message has the reason. */
export function assertViewNotOmitted(name: string, { omittedViews }: SqlViewCatalog): void {
  const reason = omittedViews.get(name.toLowerCase());
  if (reason !== undefined)
    throw new CallError("viewOmitted", `The view ${name.toLowerCase()} is not available for this API. ${reason}`);
}

/** Returns the declared schema of the rows of the table or child table `tableName`. */
function findRowSchema(tableName: string, tableCatalog: SqlTableCatalog): SqlValueSchema | undefined {
  const table = tableCatalog.findTable(tableName);
  if (!table?.nestedPath) return table?.source.rowSchema;
  const nestedArrays = findNestedArrays(table.source.rowSchema);
  return nestedArrays.find(({ path }) => path.join("_").toLowerCase() === table.nestedPath)?.schema.items;
}

/** Returns the first `alias.column` in `sql` that the table of that alias does not declare, as `table.column`. */
function findMissingColumn(sql: string, tableCatalog: SqlTableCatalog): string | undefined {
  const tokens = removeComments(tokenizeSql(sql));
  const getName = (index: number): string => getIdentifier(tokens[index]) ?? "";
  const tableNameByAlias = new Map<string, string>();
  for (const [index, token] of tokens.entries()) {
    if (!isKeyword(token, "from", "join")) continue;
    tableNameByAlias.set(getName(index + (isKeyword(tokens[index + 2], "as") ? 3 : 2)), getName(index + 1));
  }
  for (const index of tokens.keys()) {
    const isQualifier = tokens[index + 1]?.text === "." && tokens[index - 1]?.text !== ".";
    const tableName = isQualifier ? tableNameByAlias.get(getName(index)) : undefined;
    const columnName = getName(index + 2);
    // `_parent` and `_index` are not fields of the API.
    if (!tableName || !/^[^_]/.test(columnName)) continue;
    const fieldNames = [...(findRowSchema(tableName, tableCatalog)?.fields?.keys() ?? [])];
    if (fieldNames.length > 0 && !fieldNames.some((name) => name.toLowerCase() === columnName.toLowerCase()))
      return `${tableName}.${columnName}`;
  }
  return undefined;
}
