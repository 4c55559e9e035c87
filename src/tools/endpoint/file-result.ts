/** Builds results from responses that are not JSON: text, images and other files. */
import { CallError } from "../../core/errors.ts";
import type { SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import { measureResultText, type ResultLimit, sliceResultText } from "../../core/result-limit.ts";
import { truncateText } from "../../core/text/words.ts";
import type { ToolResult } from "../../core/tool.ts";
import { MIB } from "../../core/units.ts";
import type { HttpResponse } from "../../proxy/http/send.ts";
import { parseLinkHeader } from "../../proxy/pagination/envelope-fields.ts";
import type { DocumentResponseBody } from "../../proxy/response/body.ts";
import { maskFileBody, maskTextBody } from "../../proxy/response/text-masking.ts";
import type { LimitSettings } from "../../settings/file.ts";

/** Returns whether the text document `bytes` fits in `limits.fileMb`, and `response` links to no next page. */
export function isWholeFile(bytes: Buffer, response: HttpResponse, { fileMb }: LimitSettings): boolean {
  return bytes.length <= fileMb * MIB && !hasNextPageLink(response);
}

function hasNextPageLink({ headers }: HttpResponse): boolean {
  return parseLinkHeader(String(headers.link ?? "")).some(({ role }) => role === "next");
}

export function createFileResult(
  { type, bytes, mediaType }: DocumentResponseBody,
  response: HttpResponse,
  uri: string,
  { fileMb }: LimitSettings,
  secretNames: SecretFieldMatcher,
  firstPageText?: string,
): ToolResult & { type: "file" } {
  if (bytes.length <= fileMb * MIB) {
    if (type === "file")
      return { type, bytes: maskFileBody(bytes, mediaType, secretNames, firstPageText), mediaType, uri };
    const text = bytes.toString();
    const maskedText = maskTextBody(text, mediaType, secretNames, firstPageText);
    // `response.body` still has the original encoding and byte order mark.
    return { type: "file", bytes: maskedText === text ? response.body : Buffer.from(maskedText), mediaType, uri };
  }
  const sizeMb = (bytes.length / MIB).toFixed(1);
  throw new CallError(
    "fileTooLarge",
    `The file (${truncateText(mediaType, 80)}) is ${sizeMb} MB, which exceeds the ${fileMb} MB of limits.fileMb. Open it in the API's own application.`,
  );
}

/**
 * Returns `bytes` as text, with the values that `secretNames` matches masked. Appends a notice if it is truncated to
 * `limit`, or if `response` links to a next page. `firstPageText` has the header of a later CSV page.
 */
export function createPlainTextResult(
  bytes: Buffer,
  mediaType: string,
  response: HttpResponse,
  limit: ResultLimit,
  secretNames: SecretFieldMatcher,
  firstPageText?: string,
): ToolResult {
  const { resultChars } = limit;
  const text = bytes.toString();
  const nextPageNotice = hasNextPageLink(response)
    ? "\n[Incomplete: the API has more pages. Do not total this part.]"
    : "";
  const maskText = (part: string): string => maskTextBody(part, mediaType, secretNames, firstPageText);
  const fullText = text.length <= resultChars ? maskText(text) + nextPageNotice : text;
  if (measureResultText(fullText, limit) <= resultChars)
    return { type: "text", bytes: Buffer.from(fullText), mediaType };

  const formatNotice = (shownLength: number): string =>
    `\n[Truncated: only the first ${shownLength} of ${text.length} characters are shown. Do not total this part; request less.]`;
  const maxLength = resultChars - formatNotice(resultChars + text.length).length;
  // Only the part that is shown is masked, which bounds the cost. A mask can be longer than the value that it replaces.
  const truncatePart = (part: string): string => truncateAtRecordEnd(part, mediaType, maxLength, limit);
  const displayText = truncatePart(maskText(truncatePart(text)));
  return { type: "text", bytes: Buffer.from(displayText + formatNotice(displayText.length)), mediaType };
}

function truncateAtRecordEnd(text: string, mediaType: string, maxLength: number, limit: ResultLimit): string {
  const maxPrefix = sliceResultText(text, maxLength, limit);
  if (maxPrefix.length === text.length) return text;
  const lineEnd = mediaType.includes("csv") ? findLastCsvRecordEnd(maxPrefix) : maxPrefix.lastIndexOf("\n");
  // If there is no line break to truncate at, remove a trailing partial number or surrogate. Only the last 40
  // characters are searched, which bounds the cost of the regular expression.
  return lineEnd > 0
    ? maxPrefix.slice(0, lineEnd)
    : maxPrefix.slice(0, -40) + maxPrefix.slice(-40).replace(/([\d.,]+|\p{Surrogate})$/u, "");
}

/** Returns the index of the last newline in `csv` that is outside a quoted field, or else of its last newline. */
function findLastCsvRecordEnd(csv: string): number {
  let end = -1;
  let isInQuotes = false;
  for (const { 0: character, index } of csv.matchAll(/["\n]/g)) {
    if (character === '"') isInQuotes = !isInQuotes;
    else if (!isInQuotes) end = index;
  }
  return end < 0 ? csv.lastIndexOf("\n") : end;
}
