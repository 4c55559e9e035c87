/** Classifies the body of a successful response as JSON, text, a file or empty, and decodes it. */
import { isUtf8 } from "node:buffer";
import { LRUCache } from "lru-cache";
import { createBadResponseError, getErrorMessage } from "../../core/errors.ts";
import type { JsonText } from "../../core/json/json-text.ts";
import { scanJson } from "../../core/json/scanner.ts";
import type { SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import { toUtf8 } from "../../core/text/encoding.ts";
import { truncateText } from "../../core/text/words.ts";
import type { Operation } from "../../openapi/model.ts";
import { getODataInfo } from "../../openapi/odata/model.ts";
import { isJsonMediaType } from "../../openapi/operation-object.ts";
import type { HttpResponse } from "../http/send.ts";
import { stripODataVerboseMetadata } from "./odata-verbose.ts";

export interface DocumentResponseBody {
  type: "text" | "file";
  bytes: Buffer;
  mediaType: string;
}

export type ResponseBody = { type: "empty" } | { type: "json"; json: JsonText } | DocumentResponseBody;

const TEXT_MEDIA_TYPE_PATTERN =
  /^text\/|^application\/(.+\+)?(xml|csv|x-csv|yaml|x-yaml|(x-)?(ndjson|jsonl|jsonlines)|json-seq|javascript|x-www-form-urlencoded)$|^image\/svg/;
/** The media types that servers use as a default, including none. The content determines the actual type. */
const AMBIGUOUS_MEDIA_TYPE_PATTERN = /^(text\/(plain|html)|application\/octet-stream|)$/;

interface ParsedContentType {
  mediaType: string;
  charset: string;
  isJson: boolean;
}

const contentTypeCache = new LRUCache<string, ParsedContentType>({ max: 100 });

/**
 * Parses the body of `response`. Fields that `secretNames` matches are marked for masking in a JSON body. Throws if the
 * JSON is malformed, or if the body is an HTML page that `operation` does not declare.
 */
export function parseResponseBody(
  response: HttpResponse,
  operation: Operation,
  secretNames: SecretFieldMatcher,
): ResponseBody {
  if (response.body.length === 0) return { type: "empty" };
  const { mediaType, isJson } = parseContentType(response);
  const isText =
    isJson ||
    TEXT_MEDIA_TYPE_PATTERN.test(mediaType) ||
    (AMBIGUOUS_MEDIA_TYPE_PATTERN.test(mediaType) && looksLikeText(response.body));
  if (!isText) return { type: "file", bytes: response.body, mediaType: mediaType || "application/octet-stream" };

  const bytes = decodeResponseBody(response);
  const declaredTypes = operation.mediaTypes;
  const expectsJson = declaredTypes.length === 0 || isJsonMediaType(declaredTypes[0] as string);
  if (isJson || (AMBIGUOUS_MEDIA_TYPE_PATTERN.test(mediaType) && looksLikeJson(bytes))) {
    try {
      return { type: "json", json: scanJson(stripODataVerboseMetadata(bytes, getODataInfo(operation)), secretNames) };
    } catch (error) {
      if (bytes.length < 64 && bytes.toString().trim() === "") return { type: "empty" };
      if ((isJson || expectsJson) && !isHtml(bytes))
        throw createBadResponseError(
          "malformedResponse",
          `${getErrorMessage(error)}. Try again. If the error persists, the API is sending invalid JSON.`,
        );
    }
  }
  const expectsHtml = !expectsJson && declaredTypes.some((type) => /html|octet-stream|\*/.test(type));
  if ((isJson || !expectsHtml) && (mediaType === "text/html" || isHtml(bytes))) {
    const title = findHtmlTitle(bytes);
    throw createBadResponseError(
      "htmlResponse",
      `it is an HTML page${title ? ` ("${title}")` : ""} instead of JSON, probably a login page. Check the credential and upstream.url.`,
    );
  }
  return { type: "text", bytes, mediaType: mediaType || "text/plain" };
}

/** Parses the `Content-Type` header. Results are cached, because an API uses few distinct values. */
function parseContentType({ headers }: HttpResponse): ParsedContentType {
  const header = String(headers["content-type"] ?? "");
  let contentType = contentTypeCache.get(header);
  if (!contentType) {
    const mediaType = (header.split(/[;,]/, 1)[0] as string).trim().toLowerCase();
    const charset = /charset\s*=\s*"?([\w-]+)/i.exec(header)?.[1]?.toLowerCase() ?? "utf-8";
    contentType = { mediaType, charset, isJson: isJsonMediaType(mediaType) };
    contentTypeCache.set(header, contentType);
  }
  return contentType;
}

/** Converts the body of `response` from its declared charset to UTF-8, without a byte order mark. */
export function decodeResponseBody(response: HttpResponse): Buffer {
  const { charset } = parseContentType(response);
  try {
    return toUtf8(response.body, charset);
  } catch {
    throw createBadResponseError("malformedResponse", `its charset, ${truncateText(charset, 40)}, is unknown.`);
  }
}

/** Whether `bytes` is valid UTF-8, is not a PDF, and has no NUL byte in its first KiB. */
function looksLikeText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !/^%PDF|\0/.test(bytes.toString("latin1", 0, 1024));
}

/** Whether `bytes` starts like a JSON object or array. */
export function looksLikeJson(bytes: Buffer): boolean {
  return /^\s*[{[]/.test(bytes.toString("latin1", 0, 64));
}

/**
 * Whether `bytes` starts with a comment, an HTML doctype or a top-level HTML tag, after an optional XML declaration.
 */
export function isHtml(bytes: Buffer): boolean {
  return /^\s*(<\?xml[^>]*>\s*)?(<!--|<!doctype html|<html|<head|<body)/i.test(bytes.toString("latin1", 0, 512));
}

export function findHtmlTitle(html: Buffer): string | undefined {
  return /<title[^<>]{0,200}>([^<]{1,200})/i.exec(html.toString("utf8", 0, 16_384))?.[1]?.trim();
}
