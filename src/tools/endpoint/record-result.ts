import { CallError } from "../../core/errors.ts";
import type { JsonMember, JsonText, Span } from "../../core/json/json-text.ts";
import { scanJson } from "../../core/json/scanner.ts";
import { measureResultText, type ResultLimit } from "../../core/result-limit.ts";
import { truncateText } from "../../core/text/words.ts";
import type { ToolResult } from "../../core/tool.ts";

/** Returns the JSON `bytes` as a result. Throws if they exceed `limit`, because a record is never truncated. */
export function createRecordResult(bytes: Buffer, limit: ResultLimit): ToolResult {
  if (bytes.length > limit.resultChars && measureResultText(bytes, limit) > limit.resultChars)
    throw createRecordTooLargeError(bytes, limit);
  return { type: "text", bytes };
}

/**
 * Creates an error that names the largest fields of `record`. `overheadChars` is the length of the result around it.
 */
export function createRecordTooLargeError(record: Buffer, limit: ResultLimit, overheadChars = 0): CallError {
  const json = scanJson(record);
  const largestFields = findLargestFields(json, json.root, "").map(
    ({ name, start, end }) => `${truncateText(name, 80)} (${end - start})`,
  );
  const fieldsHint = largestFields.length > 0 ? ` Its largest fields: ${largestFields.join(", ")}.` : "";
  const size = measureResultText(record, limit) + overheadChars;
  return new CallError(
    "resultTooLarge",
    `One record needs ${size} ${limit.resultUnit}, but a result is limited to ${limit.resultChars} (limits.resultChars).${fieldsHint} Select fewer fields with _fields.`,
  );
}

/** Returns the 5 largest members of `value`. If one is over half of `value`, its 2 largest members are added. */
function findLargestFields(json: JsonText, value: Span, prefix: string): JsonMember[] {
  const getByteLength = ({ start, end }: Span): number => end - start;
  const members = json
    .getMembers(value)
    .sort((left, right) => getByteLength(right) - getByteLength(left))
    .slice(0, 5);
  const qualifiedMembers = members.map((member) => ({ ...member, name: prefix + member.name }));
  const [largestMember] = qualifiedMembers;
  const nestedMembers =
    largestMember && getByteLength(largestMember) * 2 > getByteLength(value)
      ? findLargestFields(json, largestMember, `${largestMember.name}.`).slice(0, 2)
      : [];
  return [...qualifiedMembers, ...nestedMembers];
}
