/** Finds the column names of rows that are tuples: in a header row, or in an array beside the rows. */
import { COLUMN_LIST_NAME_PATTERN } from "../../core/json/contextual-secrets.ts";
import type { JsonText, Span } from "../../core/json/json-text.ts";
import { splitWords, toSingular } from "../../core/text/words.ts";
import { normalizeEnvelopeFieldName } from "../../namespaces/pagination/field-roles.ts";
import type { ResponseField } from "./envelope-fields.ts";

export interface TupleHeader {
  columnNames: string[];
  /** Set if the names are the first element of the row array, which is then not a row. */
  headerRow?: Span;
}

/** Text that can name a column. It is not a number, a date or a marker for a missing value. */
const COLUMN_NAME_PATTERN = /^(?!(n\/?a|nan|none|null|unknown|tbd|pending|missing)$)[\p{L}_#%].{0,99}$/iu;
/** A number or a date in a string. */
const NON_TEXT_PATTERN = /^[-+(]?\p{Sc}?\d[\d\s.,':/TZ+-]*([)%]|\p{Sc}|[A-Z]{3})?$/u;
/** The name that `readHeaderNames` gives to an empty cell. It is no evidence of a header. */
const PLACEHOLDER_NAME_PATTERN = /^column\d+$/;
const COMMON_COLUMN_WORD_PATTERN =
  /^(id|name|code|key|type|status|date|day|month|year|period|time|amount|total|value|count|currency|description|title|label|category|email|city|country|number)$/;
/**
 * Common column names in German, French, Spanish, Portuguese, Italian, Dutch, the Nordic languages, Polish, Russian,
 * Chinese and Japanese. The first group matches the end of a compound noun.
 */
const TRANSLATED_COLUMN_WORD_PATTERN = new RegExp(
  [
    "(nummer|datum|betrag|bezeichnung|beschreibung|kategorie|währung|omschrijving|名称|名前|编号|番号|日期|日付|类型|状态)$",
    "^(nr|kunde|lieferant|konto|stadt|ort|land|typ|monat|jahr|abteilung|vorname|nachname|firma|adresse|kostenstelle)$",
    "^(nom|prénom|client|fournisseur|compte|ville|pays|libellé|catégorie|statut|devise|montant|mois|numéro|société)$",
    "^(nombre|apellido|cliente|proveedor|cuenta|ciudad|país|tipo|estado|fecha|moneda|importe|código|descripción|categoría)$",
    "^(nome|fornecedor|conta|cidade|moeda|descrição|categoria|cognome|fornitore|conto|città|paese|stato|codice|descrizione)$",
    "^(naam|klant|leverancier|rekening|stad|plaats|valuta|bedrag|namn|navn|kund|nazwa|klient|miasto|kraj|opis|waluta)$",
    "^(имя|название|наименование|клиент|город|страна|тип|статус|код|дата|客户|城市|姓名|顧客|都市|氏名|住所)$",
  ].join("|"),
);
/** Rows beyond these add no evidence about the first. */
const MAX_COMPARED_ROWS = 20;

/** Returns the header of `rows`, or `undefined` if they are not tuples or have no column names. */
export function findTupleHeader(json: JsonText, rows: Span[], fields: ResponseField[]): TupleHeader | undefined {
  const [firstRow] = rows;
  if (!firstRow || json.getType(firstRow) !== "array") return undefined;
  const firstCells = json.getElements(firstRow);
  for (const { path, span } of fields) {
    if (!span || !COLUMN_LIST_NAME_PATTERN.test(normalizeEnvelopeFieldName(path.at(-1) as string))) continue;
    const nameSpans = json.getElements(span).map((column) => json.findMember(column, "name") ?? column);
    const columnNames = readDistinctNames(json, nameSpans);
    if (columnNames && columnNames.length >= firstCells.length) return { columnNames };
  }
  const columnNames = readHeaderNames(json, firstCells);
  if (!columnNames || new Set(columnNames).size < columnNames.length) return undefined;
  const laterRows = rows.slice(1, MAX_COMPARED_ROWS).map((row) => json.getElements(row));
  if (laterRows.some((cells) => cells.length > columnNames.length)) return undefined;
  const isNameAboveValues = (name: string, index: number): boolean => {
    const values = laterRows.flatMap((cells) => cells[index] ?? []).filter((cell) => !json.isEmpty(cell));
    const isNonText = (cell: Span): boolean =>
      json.getType(cell) !== "string" || NON_TEXT_PATTERN.test(json.getUnmaskedText(cell));
    return (
      COLUMN_NAME_PATTERN.test(name) &&
      !PLACEHOLDER_NAME_PATTERN.test(name) &&
      values.filter(isNonText).length * 2 > values.length
    );
  };
  const commonNames = columnNames.filter(isCommonColumnName);
  // In a pivot table, only the first header cell is a word: `["account", "2026-01", "2026-02"]`.
  const isDateOrName = (name: string): boolean => COLUMN_NAME_PATTERN.test(name) || /^\d{4}-\d\d/.test(name);
  const isPivotHeader =
    columnNames.length > 2 &&
    columnNames.slice(1).every((name) => /^\d{4}-\d\d/.test(name)) &&
    laterRows.some((cells) => cells[1] !== undefined && /^-?\d+(\.\d+)?$/.test(json.getUnmaskedText(cells[1])));
  const hasYearColumns =
    columnNames.length > 2 &&
    columnNames
      .slice(1)
      .every((name, index) => /^(19|20)\d\d$/.test(name) && Math.abs(Number(name) - Number(columnNames[1])) === index);
  const hasOnlyNames = columnNames.every((name) => COLUMN_NAME_PATTERN.test(name));
  const isHeader =
    isPivotHeader ||
    hasYearColumns ||
    (columnNames.every(isDateOrName) &&
      columnNames.some(isNameAboveValues) &&
      COLUMN_NAME_PATTERN.test(columnNames[0] as string)) ||
    (hasOnlyNames &&
      commonNames.length * 2 >= columnNames.length &&
      !looksLikeNameValuePairs(json, laterRows, columnNames));
  return isHeader ? { columnNames, headerRow: firstRow } : undefined;
}

/** Whether the rows are pairs such as `["name", "Acme"], ["city", "Oslo"]`, whose first cells are all field names. */
function looksLikeNameValuePairs(json: JsonText, laterRows: Span[][], columnNames: string[]): boolean {
  const isFieldName = (text: string): boolean => !text.includes(" ") && isCommonColumnName(text);
  return (
    columnNames.length === 2 &&
    !isFieldName(columnNames[1] as string) &&
    laterRows.some(([cell]) => cell !== undefined && isFieldName(json.getUnmaskedText(cell)))
  );
}

/** The noun is the last word of an English name, and may be the first in other languages, as in `Nom du client`. */
function isCommonColumnName(name: string): boolean {
  const [firstWord = ""] = name.toLowerCase().split(/[\s_.-]/);
  return (
    COMMON_COLUMN_WORD_PATTERN.test(toSingular(splitWords(name).at(-1) ?? "")) ||
    TRANSLATED_COLUMN_WORD_PATTERN.test(firstWord)
  );
}

/** Returns distinct column names for `cells` if all are strings. An empty or repeated name gets its column number. */
function readHeaderNames(json: JsonText, cells: Span[]): string[] | undefined {
  return readStrings(json, cells)?.map((name, index, names) => {
    if (name === "") return `column${index + 1}`;
    return names.indexOf(name) < index && COLUMN_NAME_PATTERN.test(name) ? `${name}_${index + 1}` : name;
  });
}

function readStrings(json: JsonText, cells: Span[]): string[] | undefined {
  if (cells.length === 0 || cells.some((cell) => json.getType(cell) !== "string")) return undefined;
  return cells.map((cell) => JSON.parse(json.getMaskedJson(cell)) as string);
}

/** Returns the text of `cells` if there are any, and all are different strings. */
function readDistinctNames(json: JsonText, cells: Span[]): string[] | undefined {
  const names = readStrings(json, cells);
  return new Set(names).size === names?.length ? names : undefined;
}
