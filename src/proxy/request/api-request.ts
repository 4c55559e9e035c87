import { unescape as percentDecode } from "node:querystring";
import { decodeQueryComponent } from "../../core/text/percent-encoding.ts";
import { encodeQueryName, percentEncode, type QueryPair } from "./parameter-styles.ts";

/** A GET request before the settings and the credential are applied. It cannot specify a method or a host. */
export interface ApiRequest {
  /** Percent-encoded, and relative to the base path of the API. */
  path: string;
  query: QueryPair[];
  headers: Record<string, string>;
}

/** Matches `.` or `..` as a segment. Some servers treat `\` as `/`, and ignore a `;` suffix. */
const DOT_SEGMENT_PATTERN = /(^|[/\\])\.\.?($|[/\\;])/;

/** Percent-encodes `name` and `value`. */
export function createQueryPair(name: string, value: string | number): QueryPair {
  return [encodeQueryName(name), percentEncode(String(value))];
}

/** Returns the decoded value of the first parameter in `query` whose decoded name is `name`. */
export function getQueryValue(query: readonly QueryPair[], name: string): string | undefined {
  const pair = query.find(([encodedName]) => decodeQueryComponent(encodedName) === name);
  return pair && decodeQueryComponent(pair[1]);
}

/** Splits `search` into pairs without decoding them, because a cursor must be sent back byte for byte. */
export function parseQuery(search: string): QueryPair[] {
  const pairs = search.replace(/^\?/, "").split("&").filter(Boolean);
  return pairs.map((pair) => [pair.split("=", 1)[0] as string, pair.replace(/^[^=]*=?/, "")]);
}

export function formatRequestTarget(path: string, query: readonly QueryPair[]): string {
  return query.length === 0 ? path : `${path}?${query.map(([name, value]) => `${name}=${value}`).join("&")}`;
}

/**
 * Whether `text` has a `.` or `..` path segment after being decoded twice. Percent-encoding alone does not prevent path
 * traversal, because servers and gateways decode a path, sometimes twice, before they resolve those segments.
 */
export function hasDotSegment(text: string): boolean {
  return DOT_SEGMENT_PATTERN.test(text.includes("%") ? percentDecode(percentDecode(text)) : text);
}
