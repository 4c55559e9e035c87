/** The fixed cell styles of a workbook. A cell refers to one by its index. */

export const XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
export const SPREADSHEET_NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";

/** The most decimal places that a number format can have. */
const MAX_DECIMAL_PLACES = 30;
/** Lower ids belong to the built-in formats. */
const FIRST_NUMBER_FORMAT_ID = 164;

/** `quotePrefix` keeps a cell's text from becoming a formula or a number when a user edits it. */
const TEXT_STYLES = [
  '<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>',
  '<xf numFmtId="0" fontId="1" fillId="2" borderId="0" xfId="0" quotePrefix="1" applyFont="1" applyFill="1"/>',
  '<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0" quotePrefix="1"/>',
  '<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0" quotePrefix="1" applyAlignment="1"><alignment horizontal="right"/></xf>',
  '<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0" quotePrefix="1" applyAlignment="1"><alignment vertical="top" wrapText="1"/></xf>',
];
const NUMBER_FORMATS = [
  "yyyy\\-mm\\-dd",
  "yyyy\\-mm\\-dd\\ hh:mm:ss",
  "hh:mm:ss",
  "0",
  ...Array.from({ length: MAX_DECIMAL_PLACES }, (_, index) => `#,##0.${"00".padEnd(index + 1, "#")}`),
];

/** The index of each style, in the order of `TEXT_STYLES` and then `NUMBER_FORMATS`. */
export const STYLE_INDEX = {
  general: 0,
  header: 1,
  quotedText: 2,
  rightAlignedText: 3,
  wrappedText: 4,
  date: 5,
  timestamp: 6,
  time: 7,
  integer: 8,
} as const;

/** Returns the style that shows every decimal place of a number with the SQL `scale`. */
export function getNumberStyleIndex(scale: number): number {
  return STYLE_INDEX.integer + Math.min(scale, MAX_DECIMAL_PLACES);
}

export function buildStylesXml(): string {
  const formats = NUMBER_FORMATS.map(
    (code, index) => `<numFmt numFmtId="${FIRST_NUMBER_FORMAT_ID + index}" formatCode="${code}"/>`,
  );
  const numberStyles = NUMBER_FORMATS.map(
    (_, index) =>
      `<xf numFmtId="${FIRST_NUMBER_FORMAT_ID + index}" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>`,
  );
  const styles = [...TEXT_STYLES, ...numberStyles];
  return [
    `${XML_DECLARATION}<styleSheet xmlns="${SPREADSHEET_NAMESPACE}">`,
    `<numFmts count="${formats.length}">${formats.join("")}</numFmts>`,
    '<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>',
    '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>',
    '<fills count="3"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>',
    '<fill><patternFill patternType="solid"><fgColor rgb="FFEEEEEE"/></patternFill></fill></fills>',
    '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>',
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>',
    `<cellXfs count="${styles.length}">${styles.join("")}</cellXfs>`,
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>',
  ].join("");
}
