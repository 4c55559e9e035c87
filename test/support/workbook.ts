import { strToU8, zipSync } from "fflate";
import { parse as parseLossless } from "lossless-json";

/** The indexes of the cell styles that `buildWorkbook` defines. */
export const [DATE_STYLE, TIME_STYLE, PADDED_STYLE] = [1, 2, 3];
const RELATIONSHIPS_URL = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/**
 * Builds an xlsx file. Each of `sheets` is `{name, rows, state, mergedRanges}`. A cell is text, a number, or
 * `{attributes, xml}`.
 */
export function buildWorkbook(sheets, workbookAttributes = "") {
  const buildRelationship = (id, type, target) =>
    `<Relationship Id="${id}" Type="${RELATIONSHIPS_URL}/${type}" Target="${target}"/>`;
  const sheetElements = sheets.map(
    ({ name, state = "visible" }, index) =>
      `<sheet name="${name}" sheetId="${index + 1}" state="${state}" r:id="s${index}"/>`,
  );
  const sheetRelationships = sheets.map((_, index) =>
    buildRelationship(`s${index}`, "worksheet", `worksheets/s${index}.xml`),
  );
  const styleElements = [0, 14, 21, 164].map((formatId) => `<xf numFmtId="${formatId}"/>`);
  const parts = {
    "xl/workbook.xml": `<workbook xmlns:r="${RELATIONSHIPS_URL}"><workbookPr ${workbookAttributes}/><sheets>${sheetElements.join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": `<Relationships>${sheetRelationships.join("")}${buildRelationship("st", "styles", "styles.xml")}</Relationships>`,
    "xl/styles.xml": `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="0000"/></numFmts><cellXfs>${styleElements.join("")}</cellXfs></styleSheet>`,
    ...Object.fromEntries(sheets.map((sheet, index) => [`xl/worksheets/s${index}.xml`, buildSheetXml(sheet)])),
  };
  return Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([path, xml]) => [path, strToU8(xml)]))));
}

function buildSheetXml({ rows, mergedRanges = [] }) {
  const rowElements = rows.map((cells, rowIndex) => {
    const cellElements = cells.map((cell, index) =>
      buildCellXml(cell, `${String.fromCharCode(65 + index)}${rowIndex + 1}`),
    );
    return `<row r="${rowIndex + 1}">${cellElements.join("")}</row>`;
  });
  const mergeElements = mergedRanges.map((range) => `<mergeCell ref="${range}"/>`);
  return `<worksheet><sheetData>${rowElements.join("")}</sheetData><mergeCells>${mergeElements.join("")}</mergeCells></worksheet>`;
}

function buildCellXml(cell, address) {
  if (cell === "") return `<c r="${address}"/>`;
  if (typeof cell === "string") return `<c r="${address}" t="inlineStr"><is><t>${cell}</t></is></c>`;
  if (typeof cell === "number") return `<c r="${address}"><v>${cell}</v></c>`;
  return `<c r="${cell.address ?? address}" ${cell.attributes ?? 's="0"'}>${cell.xml}</c>`;
}

/** Returns a `CellTable` with its rows as arrays. A number is `{number: text}`. */
export function summarizeCellTable({ chunks, rowSchema, skippedRows, notes }) {
  const names = [...rowSchema.fields.keys()];
  const objects = chunks.flatMap(({ bytes }) =>
    parseLossless(Buffer.from(bytes).toString(), null, (number) => ({ number })),
  );
  const rejections = [...rowSchema.fields].flatMap(([name, { rejection }]) => (rejection ? [[name, rejection]] : []));
  const rows = objects.map((object) => names.map((name) => object[name] ?? null));
  return { names, rows, rejections: Object.fromEntries(rejections), skippedRows, notes };
}
