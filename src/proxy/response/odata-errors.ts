/** Extracts the messages from an OData error response. */
import type { JsonText, Span } from "../../core/json/json-text.ts";
import { unescapeXml } from "../../openapi/odata/xml-text.ts";

const MAX_ERROR_DETAILS = 10;
/** The members that an OData error object may have. A name with `@` is an annotation. */
const ERROR_MEMBER_PATTERN = /^(code|message|target|details|innererror)$|@/;
/** Matches a root element `error`, with an optional XML declaration and namespace prefix. */
const XML_ERROR_ROOT_PATTERN = /^\s*(<\?xml[^>]*>\s*)?<(\w+:)?error[\s>]/;

/**
 * Returns the main message and the detail messages of an OData error, or `undefined` if `json` is not one. The message
 * is at `error.message` in version 4, at `error.message.value` in version 2, and at `message.value` under `odata.error`
 * or `error` in version 3. `innererror` may hold a stack trace, so only SAP's `errordetails` is read from it.
 */
export function parseODataJsonError(json: JsonText): string[] | undefined {
  const findPath = (parent: Span | undefined, ...path: string[]): Span | undefined =>
    path.reduce((span, name) => span && json.findMember(span, name), parent);
  const getScalarText = (span: Span | undefined): string =>
    span && /string|number/.test(json.getType(span)) ? json.getUnmaskedText(span) : "";
  const formatMessage = (error: Span): string => {
    const message = getScalarText(findPath(error, "message", "value") ?? findPath(error, "message"));
    const target = getScalarText(findPath(error, "target"));
    return message && target ? `${target}: ${message}` : message;
  };

  const [error, secondMember] = json.getMembers(json.root);
  if (!error || secondMember || !/^(odata\.)?error$/.test(error.name)) return undefined;
  const mainMessage = formatMessage(error);
  if (!mainMessage || !json.getMembers(error).every(({ name }) => ERROR_MEMBER_PATTERN.test(name))) return undefined;
  const standardDetails = findPath(error, "details");
  const details = standardDetails ?? findPath(error, "innererror", "errordetails");
  const detailMessages = details ? json.getElements(details).slice(0, MAX_ERROR_DETAILS).map(formatMessage) : [];
  // Some non-OData APIs use the same member names, but their `details` is not an array of messages.
  if (standardDetails && (detailMessages.includes("") || json.getType(standardDetails) !== "array")) return undefined;
  return [
    appendErrorCode(mainMessage, getScalarText(findPath(error, "code"))),
    ...detailMessages.filter((message) => message && message !== mainMessage),
  ];
}

/**
 * Returns the message of an XML error. Before version 4, a service that fails early sends XML regardless of `Accept`.
 */
export function parseODataXmlError(bytes: Buffer): string | undefined {
  if (!XML_ERROR_ROOT_PATTERN.test(bytes.toString("latin1", 0, 256))) return undefined;
  const xml = bytes.toString("utf8", 0, 8192);
  const message = findXmlElementText(xml, "message");
  return message ? appendErrorCode(message, findXmlElementText(xml, "code")) : undefined;
}

/**
 * Returns the text of the first element `localName` in `xml` that is not self-closing, with any prefix and attributes.
 */
function findXmlElementText(xml: string, localName: string): string {
  return unescapeXml(new RegExp(`<(?:\\w+:)?${localName}(?: [^<>]*[^</>])?>([^<]*)`).exec(xml)?.[1] ?? "").trim();
}

function appendErrorCode(message: string, code: string): string {
  return code ? `${message} (code ${code})` : message;
}
