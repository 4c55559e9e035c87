/** Finds the nested lists that a query reads as columns, as in `len(tags)`, and not as child tables. */
import { setImmediate } from "node:timers/promises";
import { BYTE } from "../../core/json/bytes.ts";
import { isObject } from "../../core/json/lossless.ts";
import { memoizeByKey } from "../../core/memoize.ts";
import { getChunkBytes } from "../chunks.ts";
import { appendNestedPath, parseNestedList } from "../tables/nested-lists.ts";
import { isObjectArraySchema } from "../tables/row-schema.ts";
import type { RowChunk } from "../worker-protocol.ts";
import type { TableFetchPlan } from "./fetch-plan.ts";

interface ListField {
  /** The lowercase name of the field. */
  name: string;
  /** The `nestedPath` of the table that has the field. Empty for the top-level table. */
  tablePath: string;
  hasObjectItems: boolean;
  hasItems: boolean;
}

const ENVELOPE_ARRAY_NAMES = ["data", "items", "results"];
/** Bounds the names and paths that are kept for a chunk whose field names are data. */
const MAX_LIST_FIELDS = 1000;

/** Returns the paths of the list columns in `chunks` that the query of `fetchPlan` reads. */
export async function findListColumns(chunks: RowChunk[], fetchPlan: TableFetchPlan): Promise<string[]> {
  const { source, referencedColumns } = fetchPlan;
  if (!referencedColumns?.tables.length) return [];
  const { names, tables } = referencedColumns;
  const selectsAllColumns = tables.some((table) => table.selectsAllColumns);
  const fieldsByPath = new Map<string, ListField>();
  for (const chunk of chunks) {
    const isNewChunk = !visitedChunks.has(chunk);
    visitedChunks.add(chunk);
    const mayHaveColumn = getListNames(chunk).some((name) => selectsAllColumns || names.has(name));
    for (const [path, field] of mayHaveColumn ? getListFields(chunk) : []) mergeListField(fieldsByPath, path, field);
    if (isNewChunk) await setImmediate();
  }
  const paths = new Set<string>();
  for (const [path, { name, tablePath, hasObjectItems, hasItems }] of fieldsByPath) {
    // A list of objects is a child table, which the worker does not expose as a column.
    const isRead = tables.some(
      (table) => table.nestedPath === tablePath && (names.has(name) || (table.selectsAllColumns && hasItems)),
    );
    if (isRead && !hasObjectItems) paths.add(path);
  }
  if (tables.every(({ nestedPath }) => nestedPath !== "")) return [...paths];
  for (const [name, schema] of source.rowSchema.fields ?? []) {
    const path = name.toLowerCase();
    const isJsonList = schema.kind === "json" && fieldsByPath.has(path);
    if (isObjectArraySchema(schema)) paths.delete(path);
    else if (names.has(path) && (isJsonList || (schema.kind === "array" && !fieldsByPath.has(path)))) paths.add(path);
  }
  return [...paths];
}

/** The chunks whose names are cached. Only the others take long enough to yield to the event loop after them. */
const visitedChunks = new WeakSet<RowChunk>();

/**
 * Returns the lowercase names of the members in `chunk` that may be lists. It searches bytes, so that a query that
 * reads no list never parses its rows in the server process.
 */
const getListNames = memoizeByKey((chunk: RowChunk): string[] => {
  const bytes = getChunkBytes(chunk);
  const arrayNames = findMemberNames(bytes, BYTE.OPEN_ARRAY);
  const mayHaveEnvelope = ENVELOPE_ARRAY_NAMES.some((name) => arrayNames.includes(name));
  return mayHaveEnvelope ? [...arrayNames, ...findMemberNames(bytes, BYTE.OPEN_OBJECT)] : arrayNames;
});

/** Returns the lowercase name of each member in the minified JSON `bytes` whose value starts with `firstByte`. */
function findMemberNames(bytes: Buffer, firstByte: number): string[] {
  const names = new Set<string>();
  for (let offset = bytes.indexOf(firstByte, 3); offset > 0; offset = bytes.indexOf(firstByte, offset + 1)) {
    if (bytes[offset - 1] !== BYTE.COLON || bytes[offset - 2] !== BYTE.QUOTE || names.size >= MAX_LIST_FIELDS) continue;
    names.add(bytes.toString("utf8", bytes.lastIndexOf(BYTE.QUOTE, offset - 3) + 1, offset - 2));
  }
  return [...names].map((name) => name.toLowerCase());
}

/** Returns the list fields of the rows in `chunk`, by path. */
const getListFields = memoizeByKey((chunk: RowChunk): Map<string, ListField> => {
  const fieldsByPath = new Map<string, ListField>();

  function visitObject(object: unknown, parentPath: string, tablePath: string): void {
    if (!isObject(object)) return;
    for (const name in object) {
      const value = object[name];
      if (typeof value !== "object" || value === null) continue;
      const path = appendNestedPath(parentPath, name);
      const items = parseNestedList(value)?.items;
      if (!items) {
        visitObject(value, path, tablePath);
        continue;
      }
      const field = {
        name: name.toLowerCase(),
        tablePath,
        hasObjectItems: items.some(isObject),
        hasItems: items.length > 0,
      };
      mergeListField(fieldsByPath, path, field);
      for (const item of items) visitObject(item, path, path);
    }
  }

  for (const row of JSON.parse(getChunkBytes(chunk).toString()) as unknown[]) visitObject(row, "", "");
  return fieldsByPath;
});

function mergeListField(fieldsByPath: Map<string, ListField>, path: string, field: ListField): void {
  const knownField = fieldsByPath.get(path);
  if (knownField) {
    knownField.hasObjectItems ||= field.hasObjectItems;
    knownField.hasItems ||= field.hasItems;
  } else if (fieldsByPath.size < MAX_LIST_FIELDS) fieldsByPath.set(path, { ...field });
}
