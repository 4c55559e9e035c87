/** Streams the ZIP package of a workbook with two sheets: the result, and a description of its query. */
import { deflateRawSync } from "node:zlib";
import { Zip, ZipDeflate, type ZipInputFile } from "fflate";
import { CallError } from "../../errors.ts";
import type { ExportBatch } from "../../export.ts";
import { encodeNumberCell, encodeTextCell, getColumnLetters, MAX_CELL_CHARS } from "./cells.ts";
import { buildStylesXml, SPREADSHEET_NAMESPACE, STYLE_INDEX, XML_DECLARATION } from "./styles.ts";

/** A row of the second sheet. */
export interface DescriptionRow {
  values: (string | number | undefined)[];
  isHeader?: boolean;
}

const PACKAGE_NAMESPACE = "http://schemas.openxmlformats.org/package/2006";
const RELATIONSHIP_NAMESPACE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const CONTENT_TYPE_PREFIX = "application/vnd.openxmlformats-officedocument.spreadsheetml";
const DESCRIPTION_COLUMN_WIDTHS = [24, 80, 14, 14, 20, 40, 40];
/** A ZIP entry has 32-bit sizes. */
const MAX_SHEET_BYTES = 2 ** 32 - 2;
const ZIP_DEFLATE_METHOD = 8;

/** Each method returns the next bytes of the file. */
export class WorkbookEncoder {
  readonly #pendingChunks: Uint8Array[] = [];
  readonly #zip = new Zip((error, chunk) => {
    if (error) throw error;
    this.#pendingChunks.push(chunk);
  });
  readonly #resultSheet: ZipInputFile = {
    filename: "xl/worksheets/sheet1.xml",
    compression: ZIP_DEFLATE_METHOD,
    size: 0,
    crc: 0,
  };

  constructor() {
    for (const [path, xml] of Object.entries(buildFixedParts())) this.#addPart(path, xml);
    this.#zip.add(this.#resultSheet);
  }

  /** Appends a batch from `createSheetDeflater` to the result sheet. */
  encodeBatch({ bytes, uncompressed }: ExportBatch): Buffer {
    const sheet = Object.assign(this.#resultSheet, uncompressed);
    if (sheet.size > MAX_SHEET_BYTES)
      throw new CallError(
        "sheetLimitExceeded",
        "The sheet exceeds 4 GB before compression. No file was written. Use the format csv, or select fewer columns.",
      );
    sheet.ondata?.(null, new Uint8Array(bytes), false);
    return Buffer.concat(this.#pendingChunks.splice(0));
  }

  /** Ends the result sheet, and adds the second sheet with `descriptionRows`. */
  encodeEnd(descriptionRows: DescriptionRow[]): Buffer {
    this.#resultSheet.ondata?.(null, deflateRawSync(""), true);
    this.#addPart("xl/worksheets/sheet2.xml", buildDescriptionSheet(descriptionRows));
    this.#zip.end();
    return Buffer.concat(this.#pendingChunks.splice(0));
  }

  #addPart(path: string, xml: string): void {
    const entry = new ZipDeflate(path);
    this.#zip.add(entry);
    entry.push(Buffer.from(xml), true);
  }
}

function buildFixedParts(): Record<string, string> {
  const overrides = [
    ["workbook", "sheet.main"],
    ["styles", "styles"],
    ["worksheets/sheet1", "worksheet"],
    ["worksheets/sheet2", "worksheet"],
  ].map(([part, type]) => `<Override PartName="/xl/${part}.xml" ContentType="${CONTENT_TYPE_PREFIX}.${type}+xml"/>`);
  return {
    "[Content_Types].xml": `${XML_DECLARATION}<Types xmlns="${PACKAGE_NAMESPACE}/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Default Extension="xml" ContentType="application/xml"/>${overrides.join("")}</Types>`,
    "_rels/.rels": buildRelationships([["officeDocument", "xl/workbook.xml"]]),
    "xl/workbook.xml": `${XML_DECLARATION}<workbook xmlns="${SPREADSHEET_NAMESPACE}" xmlns:r="${RELATIONSHIP_NAMESPACE}"><bookViews><workbookView/></bookViews><sheets><sheet name="Result" sheetId="1" r:id="rId1"/><sheet name="Query" sheetId="2" r:id="rId2"/></sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": buildRelationships([
      ["worksheet", "worksheets/sheet1.xml"],
      ["worksheet", "worksheets/sheet2.xml"],
      ["styles", "styles.xml"],
    ]),
    "xl/styles.xml": buildStylesXml(),
  };
}

function buildRelationships(relationships: [type: string, target: string][]): string {
  const elements = relationships.map(
    ([type, target], index) =>
      `<Relationship Id="rId${index + 1}" Type="${RELATIONSHIP_NAMESPACE}/${type}" Target="${target}"/>`,
  );
  return `${XML_DECLARATION}<Relationships xmlns="${PACKAGE_NAMESPACE}/relationships">${elements.join("")}</Relationships>`;
}

function buildDescriptionSheet(rows: DescriptionRow[]): string {
  const widths = DESCRIPTION_COLUMN_WIDTHS.map(
    (width, index) => `<col min="${index + 1}" max="${index + 1}" width="${width}" customWidth="1"/>`,
  );
  const rowElements = rows.flatMap(splitLongRow).map(({ values, isHeader }, rowIndex) => {
    const cells = values.map((value, columnIndex) => {
      const reference = getColumnLetters(columnIndex) + (rowIndex + 1);
      if (typeof value === "number") return encodeNumberCell(reference, value, STYLE_INDEX.wrappedText);
      return value ? encodeTextCell(reference, value, isHeader ? STYLE_INDEX.header : STYLE_INDEX.wrappedText) : "";
    });
    return `<row r="${rowIndex + 1}">${cells.join("")}</row>`;
  });
  return `${XML_DECLARATION}<worksheet xmlns="${SPREADSHEET_NAMESPACE}"><cols>${widths.join("")}</cols><sheetData>${rowElements.join("")}</sheetData></worksheet>`;
}

/** Continues each text of `row` that exceeds a cell in the rows below it. */
function splitLongRow(row: DescriptionRow): DescriptionRow[] {
  const remainders = row.values.map((value) => (typeof value === "string" ? value.slice(MAX_CELL_CHARS) : undefined));
  if (!remainders.some(Boolean)) return [row];
  const values = row.values.map((value) => (typeof value === "string" ? value.slice(0, MAX_CELL_CHARS) : value));
  return [{ ...row, values }, ...splitLongRow({ ...row, values: remainders })];
}
