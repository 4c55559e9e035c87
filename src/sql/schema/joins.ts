/** Infers join conditions from the names, types and example values of columns. */
import { memoizeByKey } from "../../core/memoize.ts";
import { formatSqlIdentifier } from "../../core/text/sql-quote.ts";
import { normalizeNoun, splitWords } from "../../core/text/words.ts";
import { findKeyField } from "../tables/row-schema.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { getListedSqlType, type ListedColumn, UNKNOWN_SQL_TYPE } from "./columns.ts";

/** An equality of a column of `table` with the key of `targetTable`. Each row has at most one match. */
export interface SqlJoin {
  table: string;
  columnPath: string[];
  targetTable: string;
  targetKey: string;
}

/** The fields in which a row holds its own IRI or URL. */
const SELF_LINK_FIELDS = ["@id", "url"];

/** If two names are the same noun, the first source wins. */
const indexSourcesByNoun = memoizeByKey(
  (sources: SqlTableSource[]) => new Map(sources.toReversed().map((source) => [normalizeNoun(source.name), source])),
);

export function formatJoinCondition({ table, columnPath, targetTable, targetKey }: SqlJoin): string {
  return `${formatColumnReference(table, ...columnPath)} = ${formatColumnReference(targetTable, targetKey)}`;
}

export function formatColumnReference(...segments: string[]): string {
  return segments.map(formatSqlIdentifier).join(".");
}

/** Returns a join such as `invoices.customer_id = customers.id` for each of `columns` that refers to one of `sources`. */
export function inferJoins(table: string, columns: ListedColumn[], sources: SqlTableSource[]): SqlJoin[] {
  const columnNames = columns.map(({ path }) => path.join("."));
  return columns.filter(canBeForeignKey).flatMap((column) => {
    const target = findReferencedSource(table, column, sources);
    const join = target && findJoinColumns(column, target, columnNames);
    return join ? { table, targetTable: target.name, ...join } : [];
  });
}

function canBeForeignKey({ path, schema }: ListedColumn): boolean {
  const isSelfLink = path.length === 1 && SELF_LINK_FIELDS.includes(path[0] as string);
  const hasKeyType = ["text", "integer", "unknown"].includes(schema.kind);
  return path.length <= 2 && !isSelfLink && !/^_/.test(path[0] as string) && hasKeyType && !schema.enumValues;
}

/** Finds a source by the collection in the column's example IRI, or by a name like `customer_id` or `Contact.ContactID`. */
function findReferencedSource(
  table: string,
  { path, schema }: ListedColumn,
  sources: SqlTableSource[],
): SqlTableSource | undefined {
  const collectionPath = schema.isIri ? schema.example?.replace(/\/[^/?]+\/?(\?.*)?$/, "") : undefined;
  const words = splitWords(path.at(-1) as string);
  // For `customer.id`, nothing remains of the field's name, so the enclosing object supplies the noun.
  const noun = (words.at(-1) === "id" ? words.slice(0, -1) : words).join("") || (path.at(-2) ?? "");
  const collectionSource =
    collectionPath &&
    sources.find(({ endpoint }) => collectionPath.endsWith(endpoint.operation.path.replace(/(?<=.)\/$/, "")));
  const namedSource = indexSourcesByNoun(sources).get(normalizeNoun(noun));
  return collectionSource || (namedSource?.name === table ? undefined : namedSource);
}

/** Returns the columns that join `column` to `target`, if their values are comparable. `column` is one of `columnNames`. */
function findJoinColumns(
  { path, schema, sqlType }: ListedColumn,
  { rowSchema: { fields }, keyCandidates }: SqlTableSource,
  columnNames: string[],
): Pick<SqlJoin, "columnPath" | "targetKey"> | undefined {
  if (!fields) return undefined;
  const name = path.at(-1) as string;
  const key = findKeyField(fields.keys(), keyCandidates);
  if (schema.isIri || name === "@id") {
    if (fields.has("@id")) return { columnPath: path, targetKey: "@id" };
    // An IRI matches any other key through its `_id` column, which only a top-level field has.
    if (key && path.length === 1) return { columnPath: [`${name}_id`], targetKey: key };
    return fields.has("url") ? { columnPath: path, targetKey: "url" } : undefined;
  }
  const hasIdName = splitWords(name).at(-1) === "id";
  const keySchema = key === "@id" ? undefined : fields.get(key ?? "");
  if (key && keySchema) {
    // Text that is not named as an id may be the record's name or URL, which an integer key cannot be compared with.
    const hasKeyType = sqlType !== UNKNOWN_SQL_TYPE && sqlType === getListedSqlType(key, keySchema);
    if (hasIdName || hasKeyType || sqlType === "BIGINT") return { columnPath: path, targetKey: key };
  }
  // In a hyperlinked API, each row has its own URL in `url`, and a relation holds that URL. Rows would have shown it.
  const isHyperlink =
    schema.kind === "text" &&
    !schema.observedSqlType &&
    !hasIdName &&
    fields.has("url") &&
    (columnNames.includes("url") || (!key && schema.format === "uri"));
  return isHyperlink ? { columnPath: path, targetKey: "url" } : undefined;
}
