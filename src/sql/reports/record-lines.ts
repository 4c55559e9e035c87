/** Separates the totals from the data among the lines of a report that are JSON objects. */
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import { normalizeName, splitWords } from "../../core/text/words.ts";
import { getNumberText, readAmounts } from "./line-sums.ts";
import { findTotalLines, type ReportLine } from "./total-lines.ts";

export interface ReportRows {
  rows: JsonObject[];
  totals: JsonObject[];
}

/** These patterns match normalized field names. */
const ROW_TYPE_NAME_PATTERN = /^(row|line|account)?(type|kind)$/;
const TOTAL_FLAG_NAME_PATTERN = /^(is)?(sub|grand)?(total|summary)(row|line)?$/;
const SECTION_NAME_PATTERN = /^(section|group|category|class|accounttype)(name|title)?$/;
const TOTAL_TYPE_PATTERN = /^(sub|grand|end|section|group)?(total|summary)(row|line)?$|^(computed|calculated|formula)$/;
/** In a record with an id, such a `type` may describe the record, as in a list of report definitions. */
const AMBIGUOUS_TYPE_PATTERN = /^(summary|computed|calculated|formula)$/i;
const IDENTITY_WORD_PATTERN = /^(id|uuid|code|number|no)$/;
const DATE_OR_CURRENCY_PATTERN = /^(\d{4}-\d\d.*|[A-Z]{3})$/;

/** Splits `records`, the lines of the table `tableName`. Throws for a line that may be either a total or data. */
export function splitTotalRecords(records: JsonObject[], tableName: string): ReportRows {
  const lines = records.map(toReportLine);
  const totalLines = findTotalLines(lines, tableName);
  const isTotal = (index: number): boolean => totalLines.has(lines[index] as ReportLine);
  return { rows: records.filter((_, index) => !isTotal(index)), totals: records.filter((_, index) => isTotal(index)) };
}

function isIdentityName(name: string): boolean {
  return IDENTITY_WORD_PATTERN.test(splitWords(name).at(-1) ?? "");
}

function toReportLine(record: JsonObject): ReportLine {
  const line: ReportLine = { labels: [], amounts: new Map(), hasIdentity: false };
  let hasAmbiguousType = false;
  const amountEntries: [string, unknown][] = [];
  for (const [name, value] of flattenFields(record)) {
    if (value === null || value === "") continue;
    const normalizedName = normalizeName(name);
    const isNumber = getNumberText(value) !== undefined;
    if (value === true && TOTAL_FLAG_NAME_PATTERN.test(normalizedName)) line.role = "total";
    else if (/^(type|kind)$/.test(normalizedName) && AMBIGUOUS_TYPE_PATTERN.test(String(value)))
      hasAmbiguousType = true;
    else if (ROW_TYPE_NAME_PATTERN.test(normalizedName) && TOTAL_TYPE_PATTERN.test(normalizeName(String(value))))
      line.role = "total";
    else if (SECTION_NAME_PATTERN.test(normalizedName) && !/total/i.test(String(value))) line.section ??= String(value);
    else if (isRowIdentity(name, value, isNumber)) line.hasIdentity = true;
    else if (isNumber) amountEntries.push([name, value]);
    else if (typeof value === "string" && !DATE_OR_CURRENCY_PATTERN.test(value)) line.labels.push(value);
  }
  if (hasAmbiguousType && !line.hasIdentity) line.role = "total";
  return { ...line, amounts: readAmounts(amountEntries) };
}

/** A currency code and a line number identify nothing, and the code of a total may be the word itself. */
function isRowIdentity(name: string, value: unknown, isNumber: boolean): boolean {
  if (/^account$/i.test(name)) return isNumber;
  return isIdentityName(name) && !/currency|^(line|row)_?n/i.test(name) && !/^(sub|grand)?.?total/i.test(String(value));
}

/** Returns the scalar fields of `record` and of its objects, with dotted names. */
function flattenFields(record: JsonObject, prefix = ""): [string, unknown][] {
  return Object.entries(record).flatMap(([name, value]): [string, unknown][] => {
    if (isObject(value)) return flattenFields(value, `${prefix}${name}.`);
    return Array.isArray(value) ? [] : [[prefix + name, value]];
  });
}
