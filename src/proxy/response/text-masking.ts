/** Masks the secrets in a response that is not one JSON document: CSV, JSON Lines, XML and other text. */
import { createBadResponseError } from "../../core/errors.ts";
import { type CsvDocument, readCsv } from "../../core/formats/csv-reader.ts";
import { maskJsonText } from "../../core/json/scanner.ts";
import { SecretCellFinder } from "../../core/json/secret-cells.ts";
import { MASK, type SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import { maskSecretsInText } from "../../core/json/secret-text.ts";
import type { DocumentResponseBody } from "./body.ts";
import { maskXml } from "./xml-masking.ts";

export const CSV_MEDIA_TYPE_PATTERN: RegExp = /csv|(comma|tab)-separated-values|tsv/;
const JSON_LINES_MEDIA_TYPE_PATTERN = /ndjson|jsonl|json-seq/;
/** The media types under which servers send CSV without declaring it. */
const GENERIC_MEDIA_TYPE_PATTERN = /^text\/plain$|octet-stream|ms-excel|download/;

/** The start of a document, in which its title rows and its header are. */
const HEAD_LENGTH = 16_384;
const MAX_HEADER_ROW_COUNT = 100;

/** Returns whether `body` is declared as CSV, or has a generic media type and a delimiter in its first lines. */
export function isCsvBody({ bytes, mediaType }: DocumentResponseBody): boolean {
  if (CSV_MEDIA_TYPE_PATTERN.test(mediaType)) return true;
  const head = bytes.toString(bytes.toString("hex", 0, 2) === "fffe" ? "utf16le" : "latin1", 0, HEAD_LENGTH);
  return GENERIC_MEDIA_TYPE_PATTERN.test(mediaType) && !/^\s*(%PDF|[<{])|\0/.test(head) && /[,;\t|]/.test(head);
}

/**
 * Returns `text`, a body of `mediaType`, with the values that `secretNames` matches masked.
 * If `text` is a later page of a CSV document, `firstPageText` supplies the header.
 */
export function maskTextBody(
  text: string,
  mediaType: string,
  secretNames: SecretFieldMatcher,
  firstPageText = "",
): string {
  if (JSON_LINES_MEDIA_TYPE_PATTERN.test(mediaType) || /^\s*\[?\{"/.test(text))
    return text.replace(/[{[].*/g, (line) => maskJsonLine(line, secretNames));
  const isDeclaredCsv = CSV_MEDIA_TYPE_PATTERN.test(mediaType);
  if (/html|svg/.test(mediaType)) return text;
  if (!isDeclaredCsv && (/xml/.test(mediaType) || /^\s*</.test(text))) return maskXml(text, secretNames);
  const context = { isHeaders: /yaml/.test(mediaType) };
  const maskLines = (): string => text.replace(/.+/g, (line) => maskSecretsInText(line, secretNames, context));
  if (!isDeclaredCsv && !GENERIC_MEDIA_TYPE_PATTERN.test(mediaType)) return maskLines();
  let document: CsvDocument;
  try {
    document = readCsv(text);
  } catch {
    if (!isDeclaredCsv) return maskLines();
    // The parser's message is not used, because it may quote a cell.
    throw createBadResponseError("malformedResponse", "it is CSV with a quoted cell that is never closed. Try again.");
  }
  const { rows, delimiter } = document;
  // Without a delimiter, undeclared text is prose.
  if (!isDeclaredCsv && rows.every((cells) => cells.length < 2)) return maskLines();

  const finder = new SecretCellFinder(secretNames);
  if (firstPageText)
    for (const cells of readCsv(firstPageText).rows.slice(0, MAX_HEADER_ROW_COUNT))
      finder.findSecretIndexes(cells.map((cell) => cell.trim()));
  let hasSecret = false;
  for (const cells of rows) {
    const secretIndexes = finder.findSecretIndexes(cells.map((cell) => cell.trim()));
    for (const [index, cell] of cells.entries()) {
      // A cell may hold a JSON document, as exports of metadata do.
      if (secretIndexes.includes(index)) cells[index] = MASK;
      else if (/^\[?\{"/.test(cell)) cells[index] = maskJsonLine(cell, secretNames);
      hasSecret ||= cells[index] !== cell;
    }
  }
  if (!hasSecret) return text;
  const lineEnd = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
  const quoteCell = (cell: string): string =>
    cell.includes(delimiter) || /["\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  const lines = rows.map((cells) => cells.map(quoteCell).join(delimiter));
  return lines.join(lineEnd) + (/[\r\n]$/.test(text) ? lineEnd : "");
}

/** Masks the file `bytes` if it is text under a generic `mediaType`, and keeps its encoding. */
export function maskFileBody(
  bytes: Buffer,
  mediaType: string,
  secretNames: SecretFieldMatcher,
  firstPageText?: string,
): Buffer {
  if (!GENERIC_MEDIA_TYPE_PATTERN.test(mediaType)) return bytes;
  // Excel's "Unicode Text" is UTF-16. Latin-1 preserves the bytes of any 8-bit encoding.
  const encoding = bytes.toString("hex", 0, 2) === "fffe" ? "utf16le" : "latin1";
  const byteOrderMark = bytes.subarray(0, encoding === "utf16le" ? 2 : 0);
  const text = bytes.toString(encoding, byteOrderMark.length);
  if (text.startsWith("%PDF") || text.includes("\0")) return bytes;
  const maskedText = maskTextBody(text, mediaType, secretNames, firstPageText);
  return maskedText === text ? bytes : Buffer.concat([byteOrderMark, Buffer.from(maskedText, encoding)]);
}

function maskJsonLine(line: string, secretNames: SecretFieldMatcher): string {
  return maskJsonText(line, secretNames) ?? maskSecretsInText(line, secretNames);
}
