/** Compares responses to one request, to tell whether the API showed them to the same user. */
import { hash } from "node:crypto";
import { isObject } from "../../core/json/lossless.ts";
import { splitWords } from "../../core/text/words.ts";
import type { HttpResponse } from "../http/send.ts";
import { decodeResponseBody, looksLikeJson } from "../response/body.ts";

export interface ResponseFingerprint {
  /** A hash of the values at each path. Paths have no array indexes, so the order of rows has no effect. */
  hashesByPath: Map<string, string>;
  /** The length of the outermost longest array, or `undefined` if the body has no array. */
  rowCount?: number;
  /** The paths that indicate a next page. */
  nextPagePaths: string[];
  /** True if the body is only an error report, which some APIs send with status 200. */
  isErrorBody: boolean;
}

const MAX_JSON_DEPTH = 32;
/** Replaces the hash of a path that echoes the token. */
const ECHO_MARKER = "\0echo";
/** Text is compared in segments. Further segments share these paths, so that the fingerprint stays small. */
const MAX_TEXT_PATHS = 1000;
const PAGINATION_HEADER_PATTERN = /^link$|^content-range$|total|pagination|(?<!request-|retry-)count$/;
/**
 * Outside rows, a member with one of these words describes the request. Its value can repeat by chance, as a duration
 * or the name of a replica does, so a repeated request would not reveal it as volatile.
 */
const REQUEST_METADATA_PATTERN =
  /^(took|time|timing|timestamp|elapsed|duration|latency|ms|millis|seconds|request|trace|server|served|backend|host|hostname|node|pod|worker|instance|replica|region|cache|cached|debug)$/i;
/** Matches a member of an error report, as `name=value`: `error_code=7`, `status=failed`, `code=401`. */
const ERROR_MEMBER_PATTERN =
  /^(err(ors?)?_?(code|msg|message)?=(?!(0|ok|success)$)|(success|ok)=false$|(status|result)=(error|fail(ed|ure)?)$|(status_?)?(status|code)=40[13]$|(message|msg|detail)=.*\b(unauthori[sz]ed|unauthenticated|denied|invalid (\w+ )?(key|token|credentials)))/i;

/** Creates the fingerprint of `response`. A value that contains `token` is an echo of the request, and is ignored. */
export function createResponseFingerprint(response: HttpResponse, token?: string): ResponseFingerprint {
  const valuesByPath = new Map<string, string[]>();
  const nextPagePaths: string[] = [];
  let rowCount: number | undefined;
  const addValue = (path: string, value: unknown): void => {
    const values = valuesByPath.get(path) ?? [];
    valuesByPath.set(path, values);
    values.push(String(value));
  };
  const visitValue = (value: unknown, path: string, depth: number, isInRow: boolean): void => {
    if (depth > MAX_JSON_DEPTH) return;
    if (Array.isArray(value)) {
      if (!isInRow) rowCount = Math.max(rowCount ?? 0, value.length);
      addValue(`${path}#length`, value.length);
      for (const element of value) visitValue(element, `${path}[]`, depth + 1, true);
    } else if (isObject(value)) {
      for (const [name, member] of Object.entries(value))
        if (isInRow || !isRequestMetadata(name, member)) visitValue(member, `${path}.${name}`, depth + 1, isInRow);
    } else if (token && typeof value === "string" && value.split(" ").includes(token)) {
      addValue(path, ECHO_MARKER);
    } else {
      if (!isInRow && value && /next|more/i.test(path)) nextPagePaths.push(path);
      addValue(path, value);
    }
  };

  addValue("status", response.status);
  for (const [name, value] of Object.entries(response.headers)) {
    if (PAGINATION_HEADER_PATTERN.test(name)) addValue(`header ${name}`, value);
    if (name === "link" && /rel="?next/i.test(String(value))) nextPagePaths.push(name);
  }
  const json = parseJsonBody(response);
  if (json !== undefined) visitValue(json, "$", 0, false);
  else {
    const segments = response.body.toString("latin1").split(/[\n>]/);
    for (const [index, segment] of segments.entries()) addValue(`segment ${index % MAX_TEXT_PATHS}`, segment);
  }
  const hashesByPath = new Map<string, string>();
  for (const [path, values] of valuesByPath)
    hashesByPath.set(path, values.includes(ECHO_MARKER) ? ECHO_MARKER : hash("sha256", JSON.stringify(values.sort())));
  return { hashesByPath, rowCount, nextPagePaths, isErrorBody: isErrorReport(json) };
}

/** Returns the paths at which `left` and `right` have different values. */
export function findDifferingPaths(left: ResponseFingerprint, right: ResponseFingerprint): string[] {
  const paths = new Set([...left.hashesByPath.keys(), ...right.hashesByPath.keys()]);
  return [...paths].filter((path) => {
    const hashes = [left.hashesByPath.get(path), right.hashesByPath.get(path)];
    return hashes[0] !== hashes[1] && !hashes.includes(ECHO_MARKER);
  });
}

/**
 * Whether `middle` differs from `before` at a path where `before` and `after` agree. `before` and `after` had the same
 * credential and were sent around `middle`, so a timestamp, a request id or a new row does not count as a difference.
 */
export function hasStableDifference(
  before: ResponseFingerprint,
  middle: ResponseFingerprint,
  after: ResponseFingerprint,
): boolean {
  const volatilePaths = new Set(findDifferingPaths(before, after));
  return findDifferingPaths(before, middle).some((path) => !volatilePaths.has(path));
}

/** A member that contains rows, such as `timeEntries`, is data whatever its name is. */
function isRequestMetadata(name: string, value: unknown): boolean {
  const containsArray = isObject(value) ? Object.values(value).some(Array.isArray) : Array.isArray(value);
  return !containsArray && splitWords(name).some((word) => REQUEST_METADATA_PATTERN.test(word));
}

function isErrorReport(json: unknown): boolean {
  if (!isObject(json)) return false;
  const { error, errors, ...otherMembers } = json;
  const hasContent = (value: unknown): boolean =>
    typeof value === "object" && value !== null ? Object.keys(value).length > 0 : Boolean(value);
  const hasData = Object.values(otherMembers).some((value) => typeof value === "object" && hasContent(value));
  const hasErrorMember = Object.entries(json).some(
    ([name, value]) =>
      (hasContent(value) || (value === false && !name.startsWith("err"))) &&
      ERROR_MEMBER_PATTERN.test(`${name}=${typeof value === "object" ? "" : value}`),
  );
  return !hasData && !("id" in json) && hasErrorMember;
}

function parseJsonBody(response: HttpResponse): unknown {
  try {
    const bytes = decodeResponseBody(response);
    return looksLikeJson(bytes) ? JSON.parse(bytes.toString()) : undefined;
  } catch {
    return undefined;
  }
}
