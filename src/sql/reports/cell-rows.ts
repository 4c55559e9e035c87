/** Converts the sections and cells of a report to the rows of a table. */
import { type JsonObject, parseLosslessNumber } from "../../core/json/lossless.ts";
import { SecretCellFinder } from "../../core/json/secret-cells.ts";
import { MASK, type SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import { isLabelFieldName } from "../tables/column-name-hints.ts";
import type { RowChunk } from "../worker-protocol.ts";
import type { CellReport, ReportCell, ReportNode, SectionNode } from "./cell-report.ts";
import { addAmounts, getNumberText, type LineAmounts, matchesSums, readAmounts } from "./line-sums.ts";
import type { ReportRows } from "./record-lines.ts";
import { createUnprovenTotalError, findLabelKind, findTotalLines, type ReportLine } from "./total-lines.ts";

interface CellLine extends ReportLine {
  cells: ReportCell[];
  /** The titles of the enclosing sections, outermost first. */
  sectionPath: string[];
}

export type ReportColumns = NonNullable<RowChunk["columns"]>;

const SECTION_COLUMN_NAMES = ["section", "parent_section"];

/** Returns the columns, data rows and totals of `report`, which is the table `tableName`, with secret cells masked. */
export function convertCellReport(
  report: CellReport,
  tableName: string,
  secretNames: SecretFieldMatcher,
): ReportRows & { columns: ReportColumns } {
  const lines = collectLines(report.nodes, [], { titles: report.titles, tableName });
  const hasTitles = lines.some(({ sectionPath }) => sectionPath.length > 0);
  // Titled rows without any id or total are independent metrics, so "Net assets" among them is data.
  const isMetricList = hasTitles && !lines.some(({ role, isAloneInSection }) => role || isAloneInSection);
  for (const line of lines) {
    if (isMetricList) line.role = "data";
    line.isAloneInSection &&= hasTitles;
  }
  const totalLines = findTotalLines(lines, tableName);
  const columnCount = lines.reduce((count, { cells }) => Math.max(count, cells.length), report.titles.length);
  const names = buildColumnNames(report.titles, columnCount);
  const finder = new SecretCellFinder(secretNames, names);
  for (const { cells } of lines)
    for (const index of finder.findSecretIndexes(cells.map(({ text }) => text))) cells[index] = { text: MASK, ids: [] };
  const hasParents = lines.some(({ sectionPath }) => sectionPath.length > 1);

  function convertLines(selectedLines: CellLine[]): JsonObject[] {
    const isNumeric = names.map((name, index) => isNumericColumn(name, index, selectedLines));
    return selectedLines.map(({ cells, sectionPath }) => {
      const fields = new Map<string, unknown>([["section", sectionPath.at(-1) ?? null]]);
      if (hasParents) fields.set("parent_section", sectionPath[0] ?? null);
      for (const [index, name] of names.entries()) {
        const text = cells[index]?.text;
        fields.set(
          name,
          text ? (isNumeric[index] ? parseLosslessNumber(text.replace(/(?<!\d)\./, "0.")) : text) : null,
        );
      }
      for (const [index, { ids }] of cells.entries()) {
        for (const [entity, id] of ids) {
          const name = `${(entity || (names[index] as string)).replace(/_?(ID|Id)$|_id$/, "").toLowerCase()}_id`;
          if (!fields.has(name)) fields.set(name, secretNames.getFieldKind(entity) === "secret" ? MASK : id);
        }
      }
      return Object.fromEntries(fields);
    });
  }

  const dataLines = lines.filter((line) => !totalLines.has(line));
  const columns = names.map((name, index): ReportColumns[number] => {
    const hasValues = dataLines.some(({ cells }) => cells[index]?.text);
    // An empty column takes its type from the totals.
    const isAmount = isNumericColumn(name, index, hasValues ? dataLines : lines);
    return { name, schema: { kind: isAmount ? "decimal" : "text" } };
  });
  return {
    columns: [{ name: "section", schema: { kind: "text" } }, ...columns],
    rows: convertLines(dataLines),
    totals: convertLines(lines.filter((line) => totalLines.has(line))),
  };
}

interface LineContext {
  titles: string[];
  tableName: string;
}

function collectLines(nodes: ReportNode[], sectionPath: string[], context: LineContext): CellLine[] {
  /** An empty section with a title heads the sections after it, up to an untitled one. */
  let groupPath = sectionPath;
  return nodes.flatMap((node) => {
    if (node.type === "header") return [];
    if (node.type !== "section") return createLine(node.cells, sectionPath, context, node.type === "total");
    const lines = collectSectionLines(node, node.title ? [...groupPath, node.title] : groupPath, context);
    if (!node.title) groupPath = sectionPath;
    else if (lines.length === 0) groupPath = [...sectionPath, node.title];
    return lines;
  });
}

function collectSectionLines(section: SectionNode, sectionPath: string[], context: LineContext): CellLine[] {
  const lines = collectLines(section.children, sectionPath, context);
  const summary = section.children.at(-1)?.type === "total" ? lines.at(-1) : undefined;
  const rows = lines.filter(({ role }) => role !== "total");
  const sums = rows.reduce<LineAmounts>((total, { amounts }) => addAmounts(total, amounts), new Map());
  const isSumOfRows = ({ amounts }: CellLine): boolean => matchesSums(amounts, sums, rows.length + 1);

  // The amounts in a heading are either the section's total, or the postings to a parent account itself.
  const heading = createLine(section.heading, sectionPath, context, false);
  if (heading.amounts.size > 0) {
    const isTotal = rows.length === 0 ? !heading.hasIdentity : isSumOfRows(summary ?? heading);
    if (!isTotal) addAmounts(sums, heading.amounts);
    if (!isTotal && rows.length > 0 && !(summary && isSumOfRows(summary)))
      throw createUnprovenTotalError(heading, context.tableName);
    lines.unshift({ ...heading, role: isTotal ? "total" : "data" });
  }
  // The rows that add up to their section's total are data, whatever their labels.
  if (summary && [...summary.amounts.values()].some(Boolean) && isSumOfRows(summary))
    for (const row of rows) row.role = "data";
  const [onlyLine] = lines.length === 1 ? lines : [];
  if (onlyLine && !onlyLine.role && (!section.title || findLabelKind(onlyLine) === "computed"))
    onlyLine.isAloneInSection = true;
  return lines;
}

function createLine(cells: ReportCell[], sectionPath: string[], { titles }: LineContext, isTotal: boolean): CellLine {
  const hasIdentity = cells.some(({ ids }) => ids.length > 0);
  const texts = cells.map(({ text }) => text);
  const entries = texts.map((text, index): [string, string] => [`${index} ${titles[index] ?? ""}`, text]);
  return {
    cells,
    sectionPath,
    section: sectionPath.join("\n"),
    labels: texts.filter((text, index) => text !== "" && (index === 0 || getNumberText(text) === undefined)),
    amounts: readAmounts(entries.slice(1)),
    hasIdentity,
    role: isTotal ? "total" : hasIdentity ? "data" : undefined,
  };
}

/** Returns a unique name for each of `columnCount` columns: its title, or else `label` or `column<number>`. */
function buildColumnNames(titles: string[], columnCount: number): string[] {
  const usedNames = new Set(SECTION_COLUMN_NAMES);
  return Array.from({ length: columnCount }, (_, index) => {
    const baseName = titles[index] || (index === 0 ? "label" : `column${index + 1}`);
    let name = baseName;
    for (let suffix = 2; usedNames.has(name.toLowerCase()); suffix++) name = `${baseName}_${suffix}`;
    usedNames.add(name.toLowerCase());
    return name;
  });
}

/** The first column, a column of codes and one with leading zeros stay text. */
function isNumericColumn(name: string, index: number, lines: CellLine[]): boolean {
  const texts = lines.flatMap(({ cells }) => cells[index]?.text || []);
  if (!texts.every((text) => getNumberText(text) !== undefined && !/^-?0\d/.test(text))) return false;
  return index > 0 && (!isLabelFieldName(name) || texts.some((text) => text.includes(".")));
}
