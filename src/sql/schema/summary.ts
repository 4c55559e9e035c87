/** Describes one table source and its child tables for `sql.schema`. */
import type { SqlTableSummary } from "../../core/sql-result.ts";
import { shortenDescription } from "../../namespaces/short-description.ts";
import { describeSourceDefaults } from "../load/default-filters/describe-defaults.ts";
import { getFilterInputs } from "../load/fetch-plan.ts";
import { getParentKeyCandidates } from "../load/sub-collections.ts";
import { findColumnSetting } from "../tables/column-setting.ts";
import { findKeyField, findNestedArrays, type SqlValueSchema, UNKNOWN_VALUE_SCHEMA } from "../tables/row-schema.ts";
import { getChildTables, type SqlTableSource } from "../tables/table-catalog.ts";
import { describeColumn } from "./column-settings.ts";
import { getListedSqlType, type ListedColumn, listColumns } from "./columns.ts";
import { formatJoinCondition, inferJoins, type SqlJoin } from "./joins.ts";
import { getRequiredArguments, hasUnbypassableDefault } from "./required-arguments.ts";

/** A table's summary, and the structured data from which examples and shorter variants are built. */
export interface DescribedTable {
  summary: SqlTableSummary;
  source: SqlTableSource;
  columns: ListedColumn[];
  /** The join of `_parent`, for a child table or a sub-collection. */
  parentJoin?: SqlJoin;
  joins: SqlJoin[];
}

/** The column of the parent table that `_parent` refers to. */
interface ParentKey {
  table: string;
  name: string;
  schema: SqlValueSchema;
}

const MAX_TABLE_DESCRIPTION_CHARS = 300;
const MAX_FIELD_DESCRIPTION_CHARS = 240;
const MAX_DESCRIBED_ENUM_VALUES = 20;
const ROW_NUMBER_SCHEMA: SqlValueSchema = { kind: "integer" };

/**
 * Describes the table of `source`, followed by its child tables. Joins lead only to `allowedSources`.
 * Pass `rowSchema` to use a schema that was inferred from a sample.
 */
export function describeSourceTables(
  source: SqlTableSource,
  allowedSources: SqlTableSource[],
  rowSchema: SqlValueSchema = source.rowSchema,
): DescribedTable[] {
  const joinableSources = allowedSources.filter(
    (target) =>
      !target.isReport && getRequiredArguments(target, allowedSources).length === 0 && !hasUnbypassableDefault(target),
  );
  const required = getRequiredArguments(source, allowedSources);
  const key = findKeyField(rowSchema.fields?.keys() ?? [], source.keyCandidates);
  const childTables = getChildTables(source, rowSchema);
  // A table precedes its descendants, so the entry that remains for an array is its nearest ancestor.
  const parentTableBySchema = new Map(
    childTables.flatMap((table) =>
      findNestedArrays(table.schema.items ?? UNKNOWN_VALUE_SCHEMA).map(({ schema }) => [schema, table] as const),
    ),
  );
  const describedChildren = childTables.map(({ name, schema }) => {
    // `_parent` is the key of a top-level row, or a row number if the parent is a child table or has no key.
    const parentTable = parentTableBySchema.get(schema);
    const parentKey =
      parentTable || key === undefined
        ? { table: (parentTable ?? source).name, name: "_row", schema: ROW_NUMBER_SCHEMA }
        : { table: source.name, name: key, schema: rowSchema.fields?.get(key) ?? UNKNOWN_VALUE_SCHEMA };
    const table = describeTable(name, source, schema.items ?? UNKNOWN_VALUE_SCHEMA, parentKey, joinableSources);
    Object.assign(table.summary, { description: formatFieldDescription(schema.description), required });
    return table;
  });
  const table = describeTable(source.name, source, rowSchema, findParentKey(source, allowedSources), joinableSources);
  addEndpointFields(table);
  Object.assign(table.summary, { key, required });
  return [table, ...describedChildren];
}

/** For a sub-collection, returns the key of its parent, if the caller may list the parents. */
function findParentKey(source: SqlTableSource, allowedSources: SqlTableSource[]): ParentKey | undefined {
  const { parent } = source;
  if (!parent || !allowedSources.includes(parent.source)) return undefined;
  const { name: table, rowSchema } = parent.source;
  const name = findKeyField(rowSchema.fields?.keys() ?? [], getParentKeyCandidates(source)) ?? "id";
  return { table, name, schema: rowSchema.fields?.get(name) ?? UNKNOWN_VALUE_SCHEMA };
}

/** Adds the description and the filters of the list endpoint to `summary`. */
function addEndpointFields({ summary, source }: DescribedTable): void {
  const { endpoint } = source;
  const filterInputs = getFilterInputs(endpoint);
  const filterDescriptions = filterInputs
    .map((input) => [`filter ${input.name}`, formatFieldDescription(input.description, input.schema.enum?.map(String))])
    .filter(([, description]) => description);
  summary.description = source.description ?? shortenDescription(endpoint.description, MAX_TABLE_DESCRIPTION_CHARS);
  summary.filters = filterInputs.map((input) => input.name);
  summary.defaults = describeSourceDefaults(source);
  summary.about = { ...summary.about, ...Object.fromEntries(filterDescriptions) };
}

function describeTable(
  name: string,
  source: SqlTableSource,
  rowSchema: SqlValueSchema,
  parentKey: ParentKey | undefined,
  joinableSources: SqlTableSource[],
): DescribedTable {
  const columns = listColumns(rowSchema);
  const nestedPath = name.slice(source.name.length + 1) || undefined;
  const mapColumns = <Value>(getValue: (column: ListedColumn) => Value | undefined): Record<string, Value> =>
    Object.fromEntries(
      columns.flatMap((column) => {
        const value = getValue(column);
        return value ? [[column.path.join("."), value]] : [];
      }),
    );
  const sqlTypes = mapColumns(({ sqlType }) => sqlType);
  if (parentKey && columns.length > 0) sqlTypes._parent ??= getListedSqlType(parentKey.name, parentKey.schema);
  const parentJoin = parentKey && {
    table: name,
    columnPath: ["_parent"],
    targetTable: parentKey.table,
    targetKey: parentKey.name,
  };
  // In a report, a column such as `Account` has a label and not a key.
  const keyColumns = source.isReport ? columns.filter(({ path }) => /id$/i.test(path.join())) : columns;
  const joins = [...(parentJoin ? [parentJoin] : []), ...inferJoins(name, keyColumns, joinableSources)];
  const summary: SqlTableSummary = {
    name,
    columns: sqlTypes,
    enums: mapColumns(({ schema }) => schema.enumValues),
    joins: joins.map(formatJoinCondition),
    about: mapColumns(({ path, schema }) =>
      describeColumn(
        formatFieldDescription(schema.description),
        findColumnSetting(source.columnOverrides, nestedPath, path),
      ),
    ),
  };
  return { summary, source, columns, parentJoin, joins };
}

function formatFieldDescription(description = "", enumValues?: string[]): string {
  const shortDescription = shortenDescription(description, MAX_FIELD_DESCRIPTION_CHARS);
  if (!enumValues) return shortDescription.trim();
  const ending = enumValues.length > MAX_DESCRIBED_ENUM_VALUES ? ", …" : ".";
  return `One of: ${enumValues.slice(0, MAX_DESCRIBED_ENUM_VALUES).join(", ")}${ending} ${shortDescription}`.trim();
}
