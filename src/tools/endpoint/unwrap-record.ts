/**
 * Finds the record in the response to a `get`. In this file, `id` is the lowercase id from the request path, and `noun`
 * is the resource name from that path.
 */

import type { JsonMember, JsonText, Span } from "../../core/json/json-text.ts";
import type { JsonObject } from "../../core/json/lossless.ts";
import { isSameNoun } from "../../core/text/words.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";

const WRAPPER_KEY_PATTERN = /^(data|d|results?|items?|objects?|value|records?|payload|response)$/i;
const IGNORABLE_KEY_PATTERN = /^(_?links|jsonapi|@?odata\.(context|metadata)|@context)$/i;
const STATUS_KEY_PATTERN = /^(status|success|ok|code)$/i;
const SUCCESS_VALUE_PATTERN = /^("(ok|success)"|true|200)$/i;
/** Keys that describe the request in an envelope, but could also be a record's own data. */
const REQUEST_INFO_KEY_PATTERN = /^(id|providername|datetimeutc|request_?id|timestamp|total|count)$/i;
const METADATA_KEY_PATTERN = /^(meta|pagination)$/i;
const PAGINATION_KEY_PATTERN = /page|count|total|available|request/i;

/** Returns the span of the record, if the spec or the id in `args` shows that `json` is a single record. */
export function findKnownRecord(json: JsonText, endpoint: Endpoint, args: JsonObject): Span | undefined {
  if (endpoint.odata?.responseKind === "record") return json.root;
  if (endpoint.kind !== "get") return undefined;
  const idInput = endpoint.inputs.findLast(({ parameter }) => parameter.in === "path");
  const id = String(idInput && args[idInput.name]).toLowerCase();
  return containsId(json, json.root, id)
    ? json.root
    : findWrappedRecord(json, endpoint.pagination.pathNouns.at(-1) ?? "", id);
}

/** Returns the record if `json` is an envelope around it, and otherwise `undefined`. */
export function findWrappedRecord(json: JsonText, noun: string, id: string): Span | undefined {
  const record = unwrapRecord(json, json.root, noun, id);
  return record === json.root ? undefined : record;
}

/** Returns whether a member of `object` has the value `id`, which identifies it as the requested record. */
export function containsId(json: JsonText, object: Span, id: string): boolean {
  // Longer values are not decoded: a character takes at most 6 bytes (`\uXXXX`), and the quotes take 2.
  const isRequestedId = (member: JsonMember): boolean =>
    member.end - member.start <= id.length * 6 + 2 && json.getUnmaskedText(member).toLowerCase() === id;
  const lastMember = json.getMembers(object, isRequestedId).at(-1);
  return lastMember !== undefined && isRequestedId(lastMember);
}

/** Returns the single record that `object` wraps. Returns `object` itself if unwrapping would lose information. */
function unwrapRecord(json: JsonText, object: Span, noun: string, id: string): Span {
  const members = json.getMembers(object);
  const wrappers = members.filter(
    (member) =>
      (WRAPPER_KEY_PATTERN.test(member.name) || isSameNoun(member.name, noun)) &&
      /^(object|array)$/.test(json.getType(member)),
  );
  const [wrapper] = wrappers;
  if (!wrapper || wrappers.length > 1) return object;
  const [wrappedValue, secondElement] = json.getType(wrapper) === "array" ? json.getElements(wrapper) : [wrapper];
  if (!wrappedValue || secondElement || json.getType(wrappedValue) !== "object") return object;
  const record = containsId(json, wrappedValue, id) ? wrappedValue : unwrapRecord(json, wrappedValue, noun, id);
  const isRecordConfirmed = containsId(json, record, id);
  const isLossless = members.every(
    (member) => member === wrapper || isDiscardableMember(json, member, isRecordConfirmed),
  );
  return isLossless ? record : object;
}

/**
 * Returns whether an envelope's `member` can be dropped. Request and pagination details qualify only if
 * `isRecordConfirmed`, which means that the wrapped record contains the requested id.
 */
function isDiscardableMember(json: JsonText, member: JsonMember, isRecordConfirmed: boolean): boolean {
  if (json.isEmpty(member) || IGNORABLE_KEY_PATTERN.test(member.name)) return true;
  if (STATUS_KEY_PATTERN.test(member.name)) return SUCCESS_VALUE_PATTERN.test(json.getUnmaskedJson(member));
  if (!isRecordConfirmed) return false;
  if (METADATA_KEY_PATTERN.test(member.name))
    return json.getMembers(member).every(({ name }) => PAGINATION_KEY_PATTERN.test(name));
  return REQUEST_INFO_KEY_PATTERN.test(member.name);
}
