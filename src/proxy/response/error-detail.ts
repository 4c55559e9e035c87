/** Extracts the API's own explanation from an error response in JSON, XML, HTML or plain text. */
import type { JsonText, Span } from "../../core/json/json-text.ts";
import { scanJson } from "../../core/json/scanner.ts";
import type { SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import { maskSecretsInText } from "../../core/json/secret-text.ts";
import { normalizeName, truncateText } from "../../core/text/words.ts";
import type { HttpResponse } from "../http/send.ts";
import { decodeResponseBody, findHtmlTitle, isHtml, looksLikeJson } from "./body.ts";
import { parseODataJsonError, parseODataXmlError } from "./odata-errors.ts";
import { maskTextBody } from "./text-masking.ts";

const MAX_ERROR_DETAIL_LENGTH = 1200;
const MAX_ERROR_BODY_BYTES = 256 * 1024;
/** A UTF-8 character takes at most 4 bytes. */
const MAX_PLAIN_TEXT_BYTES = MAX_ERROR_DETAIL_LENGTH * 4;
const MAX_ARRAY_ELEMENTS = 10;
/** These patterns match normalized member names: lower case, without punctuation. */
const MESSAGE_FIELD_PATTERN =
  /(message|msg|detail|description|title|reason|error|code|propertypath|field|param|hint|value|text)s?$/;
const DEBUG_FIELD_PATTERN = /trace|stack|debug|innererror/;
const ERROR_CONTAINER_PATTERN = /errors?(details)?$/;

/**
 * Returns the error text of `response` as one line of at most `maxLength` characters, without a final period, or "" if
 * there is none. The values that `secretNames` matches are masked.
 */
export function formatErrorDetail(
  response: HttpResponse,
  secretNames: SecretFieldMatcher,
  maxLength = MAX_ERROR_DETAIL_LENGTH,
): string {
  const line = maskSecretsInText(extractErrorDetail(response, secretNames), secretNames).replace(/\s+/g, " ").trim();
  return truncateText(line, maxLength).replace(/\.$/, "");
}

function extractErrorDetail(response: HttpResponse, secretNames: SecretFieldMatcher): string {
  let bytes: Buffer;
  try {
    bytes = decodeResponseBody({ ...response, body: response.body.subarray(0, MAX_ERROR_BODY_BYTES) });
  } catch {
    // Ignore an unknown charset, so that the caller still receives the status.
    return "";
  }
  if (isHtml(bytes))
    return [...new Set([findHtmlTitle(bytes), findHtmlHeading(bytes)])].filter(Boolean).join(": ") || "an HTML page";
  const xmlMessage = parseODataXmlError(bytes);
  if (xmlMessage) return xmlMessage;
  let maskedJson: JsonText;
  try {
    const json = scanJson(bytes, secretNames);
    maskedJson = scanJson(json.getMaskedBytes(json.root));
  } catch {
    // Malformed JSON is omitted, because its secret fields cannot be masked.
    return looksLikeJson(bytes)
      ? ""
      : maskTextBody(bytes.toString("utf8", 0, MAX_PLAIN_TEXT_BYTES), "text/plain", secretNames);
  }
  const { root } = maskedJson;
  const messages = new Set(parseODataJsonError(maskedJson) ?? collectErrorMessages(maskedJson, root, "message"));
  if (messages.size > 0) return [...messages].join("; ");
  return maskedJson.isEmpty(root) ? "" : maskedJson.getUnmaskedJson(root);
}

function findHtmlHeading(html: Buffer): string | undefined {
  return /<h1[^<>]{0,200}>([^<]{1,200})/i.exec(html.toString())?.[1]?.trim();
}

/**
 * Collects the strings under `value` that are in message-like members. `name` is the normalized member name of `value`.
 */
function collectErrorMessages(json: JsonText, value: Span, name: string): string[] {
  const type = json.getType(value);
  if (type === "array") {
    const elements = json.getElements(value).slice(0, MAX_ARRAY_ELEMENTS);
    return elements.flatMap((element) => collectErrorMessages(json, element, name));
  }
  if (type === "string")
    return MESSAGE_FIELD_PATTERN.test(name) && !json.isEmpty(value) ? [json.getUnmaskedText(value)] : [];
  return json.getMembers(value).flatMap((member) => {
    const memberName = normalizeName(member.name);
    if (DEBUG_FIELD_PATTERN.test(memberName)) return [];
    // In `"errors": {"dueDate": ["is not a date"]}`, the key is the name of the invalid field.
    const isKeyedByField =
      ERROR_CONTAINER_PATTERN.test(name) &&
      !MESSAGE_FIELD_PATTERN.test(memberName) &&
      json.getType(member) !== "object";
    return isKeyedByField
      ? collectErrorMessages(json, member, name).map((message) => `${member.name}: ${message}`)
      : collectErrorMessages(json, member, memberName);
  });
}
