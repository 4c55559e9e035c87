/** Reads from a workbook's XML what the xlsx library does not report, and rewrites the cells that it would lose. */
import { parseXml, XmlElement } from "@rgrove/parse-xml";

export interface SheetEntry {
  name: string;
  /** The path of the sheet's part in the archive. */
  path: string;
  isHidden: boolean;
}

/** A range of merged cells. The numbers start at 0. */
export interface MergedRange {
  firstRow: number;
  lastRow: number;
  column: number;
}

/** A cell with content. Captures its namespace prefix, its attributes and its content. */
const CELL_PATTERN = /<(\w+:|)c( [^<>]*[^/<>]|)>(.*?)<\/\1c>/gs;
const CELL_ADDRESS_PATTERN = /<(?:\w+:)?c [^<>]*?\br="([A-Z]+)(\d+)"[^<>]*?(\/?)>/g;
const MERGED_RANGE_PATTERN = /mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"/g;
const VALUE_PATTERN = /<(?:\w+:)?v(?: [^<>]*[^/<>])?>([^<]+)</;
const FORMULA_PATTERN = /<(?:\w+:)?f[ >/]/;
const UNCALCULATED_FORMULA_TEXT = "#FORMULA_WITHOUT_RESULT";

/** Returns the sheets of the workbook with `partsByPath` in order, and whether its dates count from 1904. */
export function readWorkbookInfo(partsByPath: Map<string, Buffer>): { sheets: SheetEntry[]; isEpoch1904: boolean } {
  const workbookElements = parseElements(partsByPath.get("xl/workbook.xml"));
  const relationships = selectAttributes(parseElements(partsByPath.get("xl/_rels/workbook.xml.rels")), "Relationship");
  const sheets = selectAttributes(workbookElements, "sheet").map(({ name = "", state = "visible", ...attributes }) => {
    const relationshipId = Object.entries(attributes).find(([key]) => key.endsWith(":id"))?.[1];
    const target = relationships.find(({ Id }) => Id === relationshipId)?.Target ?? "";
    return { name, path: target.startsWith("/") ? target.slice(1) : `xl/${target}`, isHidden: state !== "visible" };
  });
  const isEpoch1904 = /^(1|true)$/.test(selectAttributes(workbookElements, "workbookPr")[0]?.date1904 ?? "");
  return { sheets, isEpoch1904 };
}

/** Returns, by style index, the number of digits of each format such as `00000`, which shows leading zeros. */
export function findPaddedStyles(stylesPart: Buffer | undefined): Map<string, number> {
  const widthsByStyle = new Map<string, number>();
  if (!stylesPart?.includes('formatCode="00')) return widthsByStyle;
  const elements = parseElements(stylesPart);
  const formats = selectAttributes(elements, "numFmt").filter(({ formatCode = "" }) => /^0{2,30}$/.test(formatCode));
  const cellStyles = elements.find(({ name }) => /(^|:)cellXfs$/.test(name))?.children ?? [];
  for (const [index, { attributes }] of cellStyles.filter((node) => node instanceof XmlElement).entries()) {
    const width = formats.find(({ numFmtId }) => numFmtId === attributes.numFmtId)?.formatCode?.length;
    if (width) widthsByStyle.set(String(index), width);
  }
  return widthsByStyle;
}

/**
 * Converts to text the cells of `sheetXml` that the library would misread. It reads an error such as `#REF!`, and a
 * formula that was never calculated, as an empty cell, which a sum would silently omit. It also drops the leading
 * zeros of the formats in `widthsByStyle`, and reads an ISO date in the server's time zone.
 */
export function preserveCellTexts(sheetXml: string, widthsByStyle: Map<string, number>): string {
  if (widthsByStyle.size === 0 && !/ t="[ed]"/.test(sheetXml) && !FORMULA_PATTERN.test(sheetXml)) return sheetXml;
  return sheetXml.replace(CELL_PATTERN, (cellXml, prefix: string, attributes: string, content: string) => {
    const type = / t="(\w+)"/.exec(attributes)?.[1] ?? "n";
    const value = VALUE_PATTERN.exec(content)?.[1];
    const width = widthsByStyle.get(/ s="(\d+)"/.exec(attributes)?.[1] ?? "");
    let text: string | undefined;
    if (type === "e") text = value ?? "#ERROR";
    else if (type === "d") text = value?.replace(/(T00:00:00(\.0+)?)?Z?$/, "");
    else if (value === undefined && FORMULA_PATTERN.test(content)) {
      // A formula whose result is the empty string has the type `str` and an empty value.
      if (type !== "str" || !/<(\w+:)?v[ >/]/.test(content)) text = UNCALCULATED_FORMULA_TEXT;
    } else if (type === "n" && width && /^\d+$/.test(value ?? "")) text = value?.padStart(width, "0");
    if (text === undefined) return cellXml;
    return `<${prefix}c${attributes.replace(/ t="\w+"/, "")} t="str"><${prefix}v>${text}</${prefix}v></${prefix}c>`;
  });
}

/** Returns the number of cells in the rectangle that the library would allocate for `sheetXml`. */
export function countGridCells(sheetXml: string): number {
  let [rowCount, columnCount] = [0, 0];
  for (const [, letters = "", rowNumber, emptyMark] of sheetXml.matchAll(CELL_ADDRESS_PATTERN)) {
    if (emptyMark) continue;
    rowCount = Math.max(rowCount, Number(rowNumber));
    columnCount = Math.max(columnCount, parseColumnLetters(letters) + 1);
  }
  return rowCount * columnCount;
}

export function findMergedRanges(sheetXml: string): MergedRange[] {
  return Array.from(sheetXml.matchAll(MERGED_RANGE_PATTERN), ([, letters = "", first, last]) => ({
    firstRow: Number(first) - 1,
    lastRow: Number(last) - 1,
    column: parseColumnLetters(letters),
  }));
}

/** Returns the index of the column `letters`: 0 for `A`, and 26 for `AA`. */
function parseColumnLetters(letters: string): number {
  let number = 0;
  for (const letter of letters) number = number * 26 + Number.parseInt(letter, 36) - 9;
  return number - 1;
}

function parseElements(part: Buffer | undefined): XmlElement[] {
  const { root } = parseXml(part?.toString().replace(/^\ufeff/, "") ?? "");
  const elements = root ? [root] : [];
  // The loop also visits the elements that it adds.
  for (const { children } of elements)
    for (const child of children) if (child instanceof XmlElement) elements.push(child);
  return elements;
}

function selectAttributes(elements: XmlElement[], localName: string): Record<string, string | undefined>[] {
  return elements.filter(({ name }) => name.split(":").at(-1) === localName).map(({ attributes }) => attributes);
}
