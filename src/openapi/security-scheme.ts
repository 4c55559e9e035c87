import { isObject, type JsonObject } from "../core/json/lossless.ts";
import { toArrayOrEmpty } from "./coercion.ts";
import type { ApiSpec, ParameterLocation, RefResolver } from "./model.ts";

const MAX_DESCRIPTION_LENGTH = 4000;
const PREFIX_SOURCE = String.raw`([a-z][\w-]{1,30})`;
const QUOTE_SOURCE = String.raw`(?:["'\x60“”‘’]|\*\*|</?code>)`;
/** Matches what stands for the token in an example: `<key>`, `{key}`, `$KEY`, `YOUR_KEY`, `xxxx` or a sample value. */
const PLACEHOLDER_SOURCE = String.raw`(?:<(?!/|br\b)|&lt;|[{[$]|your[_-]|x{3}|[a-z]+_(?:key|token)\b|(?=[a-z]*\d)[a-z\d]{6})`;
/** Each pattern captures a prefix. A wrong prefix can yield the anonymous view, so only explicit statements match. */
const PREFIX_PATTERNS = [
  // `Authorization: Token <key>`
  String.raw`\bauthorization${QUOTE_SOURCE}?: *${QUOTE_SOURCE}?${PREFIX_SOURCE} +${PLACEHOLDER_SOURCE}`,
  // `Authorization: Token token=<key>`, `Authorization: key=<key>`
  String.raw`\bauthorization${QUOTE_SOURCE}?: *${QUOTE_SOURCE}?((?:[a-z][\w-]{1,30} )?\w{1,30}=)${PLACEHOLDER_SOURCE}`,
  // `with required prefix "Token"`, `prepended with "token"`
  String.raw`\b(?:prefix(?:ed)?|prepend(?:ed)?|preceded)(?: (?:it|with|by|the|word|string|literal|your|token|key|is|of))*:? +${QUOTE_SOURCE}${PREFIX_SOURCE} ?${QUOTE_SOURCE}`,
  // `the "Token" prefix`
  String.raw`${QUOTE_SOURCE}${PREFIX_SOURCE} ?${QUOTE_SOURCE} (?:prefix|followed by a space)\b`,
  // `"Token <key>"`, `Format: Token {key}`
  String.raw`(?:^|(?<![\w>])${QUOTE_SOURCE}|\b(?:format|form|example|value): +)${PREFIX_SOURCE} +(?:<(?!/|br\b|a )|&lt;|[{$]|your[_-]|x{3})`,
].map((source) => new RegExp(source, "gi"));
const NEGATED_CLAUSE_PATTERN = /\b(?:without|no|not|never|omit|don't)\b[^.,;\n]*/gi;
/** Ordinary words and header names that the patterns can capture. `Basic` takes an encoded password, not a token. */
const NON_PREFIX_WORD_PATTERN = /^(authorization|basic|your|the|use|enter|send|see|header|value)$/i;
/**
 * The parameter descriptions that Django REST framework generates. Its own generator declares no security scheme, and
 * its token authentication treats `Bearer` as no credential.
 */
const UNDECLARED_PREFIX_HINT_PATTERN =
  /^(A page number within the paginated result set|The initial index from which to return the results|The pagination cursor value|A (unique (integer )?value|UUID string) identifying this|Which field to use when ordering the results|A search term\.$)/;

/**
 * Determines where the API expects credentials. A scheme is in use if `document` or one of `operationObjects` requires
 * it, or if no scheme is required at all. If a scheme in use accepts a bearer token, `tokenLocation` is absent.
 * Otherwise it is the location of the first API key, preferring a header. If the spec has no scheme and its generator
 * is known to omit them, it is the `Authorization` header, whose prefix is then detected.
 */
export function parseSecuritySchemes(
  document: JsonObject,
  operationObjects: JsonObject[],
  resolveRef: RefResolver,
): Pick<ApiSpec, "tokenLocation" | "tokenPrefix" | "credentialLocations"> {
  const schemeEntries = Object.entries(
    resolveRef(document.securityDefinitions ?? resolveRef(document.components)?.securitySchemes) ?? {},
  );
  const requirements = [document, ...operationObjects].flatMap(({ security }) => toArrayOrEmpty(security));
  const requiredNames = new Set(requirements.filter(isObject).flatMap(Object.keys));
  const usedSchemes = schemeEntries
    .filter(([name]) => requiredNames.size === 0 || requiredNames.has(name))
    .map(([, scheme]) => resolveRef(scheme) ?? {});
  const acceptsBearer = usedSchemes.some((scheme) => isBearerScheme(scheme) || isDescribedAsBearer(scheme));
  const keyLocations = acceptsBearer ? [] : usedSchemes.flatMap(getApiKeyLocations);
  const hasGeneratorHint = ({ parameters }: JsonObject): boolean =>
    toArrayOrEmpty(parameters).some((item) => {
      const description = resolveRef(item)?.description;
      return typeof description === "string" && UNDECLARED_PREFIX_HINT_PATTERN.test(description);
    });
  if (schemeEntries.length === 0 && operationObjects.some(hasGeneratorHint))
    keyLocations.push({ in: "header", name: "authorization" });
  return {
    tokenLocation: keyLocations.find((location) => location.in === "header") ?? keyLocations[0],
    tokenPrefix: acceptsBearer ? undefined : usedSchemes.map(findDescribedPrefix).find(Boolean),
    credentialLocations: schemeEntries.flatMap(([, scheme]) => getApiKeyLocations(resolveRef(scheme) ?? {})),
  };
}

function isBearerScheme({ type, scheme }: JsonObject): boolean {
  return /^(oauth2|openIdConnect)$/.test(String(type)) || /^bearer$/i.test(String(scheme));
}

/** Swagger 2.0 has no bearer scheme, so specs declare an `Authorization` key whose description mentions "bearer". */
function isDescribedAsBearer(scheme: JsonObject): boolean {
  return findDescribedPrefix(scheme) === "Bearer";
}

/** Returns the prefix that the description of an API key in `Authorization` states, such as `Token`. */
function findDescribedPrefix({ name, description }: JsonObject): string | undefined {
  if (!/^authorization$/i.test(String(name)) || typeof description !== "string") return undefined;
  const text = description.slice(0, MAX_DESCRIPTION_LENGTH).replace(NEGATED_CLAUSE_PATTERN, "");
  const prefixes = PREFIX_PATTERNS.flatMap((pattern) => [...text.matchAll(pattern)])
    .map((match) => match[1] as string)
    .filter((prefix) => !NON_PREFIX_WORD_PATTERN.test(prefix));
  const mentionsBearer = prefixes.length === 0 ? /\bbearer\b/i.test(text) : prefixes.some(isBearerWord);
  return mentionsBearer ? "Bearer" : prefixes[0];
}

function isBearerWord(word: string): boolean {
  return word.toLowerCase() === "bearer";
}

/** Returns the location of an `apiKey` scheme, or an empty array for any other scheme. */
function getApiKeyLocations({ type, in: location, name }: JsonObject): ParameterLocation[] {
  if (type !== "apiKey" || typeof name !== "string") return [];
  if (location === "query" || location === "cookie") return [{ in: location, name }];
  return [{ in: "header", name: name.toLowerCase() }];
}
