/** Reads a report whose rows are arrays of cells in nested sections, with a header row or a list of columns. */
import { isObject, type JsonObject } from "../../core/json/lossless.ts";

export interface ReportCell {
  text: string;
  /** The ids that the cell refers to, by the name of their entity. The name is "" for the cell's own `id`. */
  ids: [entity: string, id: string][];
}

export interface CellRowNode {
  type: "header" | "data" | "total";
  cells: ReportCell[];
}

export interface SectionNode {
  type: "section";
  title: string;
  /** The cells of the section's heading, which may have amounts. */
  heading: ReportCell[];
  children: ReportNode[];
}

export type ReportNode = CellRowNode | SectionNode;

export interface CellReport {
  /** The title of each column, which may be empty. */
  titles: string[];
  nodes: ReportNode[];
}

const ROWS_NAME_PATTERN = /^rows?$/i;
const CELLS_NAME_PATTERN = /^(cells|coldata)$/i;
const COLUMNS_NAME_PATTERN = /^(columns?|headers)$/i;

/** Returns the report in `container`, or `undefined` if it has no rows of cells. */
export function parseCellReport(container: JsonObject): CellReport | undefined {
  if (findMember(container, ROWS_NAME_PATTERN) === undefined) return undefined;
  const items = findList(container, ROWS_NAME_PATTERN);
  const columnTitles = readColumnTitles(container);
  if (items.length === 0 ? columnTitles.length === 0 : !items.some(hasCells)) return undefined;
  const nodes = items.map(parseNode);
  const header = nodes.find((node): node is CellRowNode => node.type === "header");
  return { titles: header?.cells.map(({ text }) => text) ?? columnTitles, nodes };
}

function hasCells(item: unknown): boolean {
  if (!isObject(item)) return Array.isArray(item);
  const parts = [item, findMember(item, /^header$/i), findMember(item, /^summary$/i)].filter(isObject);
  return parts.some((part) => findMember(part, CELLS_NAME_PATTERN)) || findList(item, ROWS_NAME_PATTERN).some(hasCells);
}

function parseNode(item: unknown): ReportNode {
  if (!isObject(item)) return { type: "data", cells: [item].flat().map(parseCell) };
  const cells = readCells(item);
  const children = findList(item, ROWS_NAME_PATTERN).map(parseNode);
  if (cells.length > 0 && children.length === 0) {
    const rowType = readText(item, /^(row_?)?type$/i);
    return { type: /^header/i.test(rowType) ? "header" : /summary|total/i.test(rowType) ? "total" : "data", cells };
  }
  const heading = cells.length > 0 ? cells : readCells(findMember(item, /^header$/i));
  const summary = readCells(findMember(item, /^summary$/i));
  if (summary.length > 0) children.push({ type: "total", cells: summary });
  return { type: "section", title: readText(item, /^(title|name)$/i) || (heading[0]?.text ?? ""), heading, children };
}

function readCells(row: unknown): ReportCell[] {
  return isObject(row) ? findList(row, CELLS_NAME_PATTERN).map(parseCell) : [];
}

function parseCell(cell: unknown): ReportCell {
  if (!isObject(cell)) return { text: String(cell ?? "").trim(), ids: [] };
  const attributes = findList(cell, /^attributes$/i)
    .filter(isObject)
    .map((attribute): [string, string] => [readText(attribute, /^(id|name)$/i), readText(attribute, /^value$/i)])
    // A date attribute is the period of one cell, and not a property of the row.
    .filter(([name]) => !/date$/i.test(name));
  const ids: ReportCell["ids"] = [["", readText(cell, /^id$/i)], ...attributes];
  return { text: readText(cell, /^(value|text)$/i), ids: ids.filter(([, id]) => id !== "") };
}

/** Returns a title for each column of `container`. A column with columns of its own is a prefix of their titles. */
function readColumnTitles(container: JsonObject): string[] {
  return findList(container, COLUMNS_NAME_PATTERN).flatMap((column, index) => {
    if (!isObject(column)) return String(column ?? "");
    const title =
      readText(column, /^((col)?title|name|label)$/i) || (index === 0 ? readText(column, /^coltype$/i) : "");
    const nestedTitles = readColumnTitles(column);
    return nestedTitles.length > 0 ? nestedTitles.map((nestedTitle) => `${title} ${nestedTitle}`.trim()) : title;
  });
}

function findMember(object: JsonObject, namePattern: RegExp): unknown {
  return Object.entries(object).find(([name]) => namePattern.test(name))?.[1];
}

function readText(object: JsonObject, namePattern: RegExp): string {
  return String(findMember(object, namePattern) ?? "").trim();
}

/** Returns the array that `namePattern` names in `object`. It may be wrapped, as in `Rows: {Row: […]}`. */
function findList(object: JsonObject, namePattern: RegExp): unknown[] {
  const member = findMember(object, namePattern);
  const list = isObject(member) ? findMember(member, namePattern) : member;
  return Array.isArray(list) ? list : isObject(list) ? [list] : [];
}
