/** Reads a caller's identity from a JWT payload or from the API's response to `identity.path`. */
import { LosslessNumber } from "lossless-json";
import { isObject } from "../../core/json/lossless.ts";
import type { IdentityClaimPaths } from "../../settings/sections/access.ts";

/** The verified attributes of a caller. */
export interface IdentityClaims {
  subject: string;
  organization?: string;
  roles: string[];
  scopes: string[];
  client?: string;
}

/**
 * Reads the claims at `claimPaths` in `source`. Returns `undefined` unless `source` has exactly one subject, since a
 * list of users would give the caller the roles of all of them.
 */
export function parseIdentityClaims(
  source: unknown,
  claimPaths: Required<IdentityClaimPaths>,
): IdentityClaims | undefined {
  const [subject, secondSubject] = new Set(getClaimStrings(source, claimPaths.subject));
  if (subject === undefined || secondSubject !== undefined) return undefined;
  return {
    subject,
    organization: getClaimStrings(source, claimPaths.organization)[0],
    roles: getClaimStrings(source, claimPaths.roles, ["name", "code", "slug", "id"]),
    scopes: getClaimStrings(source, claimPaths.scopes).flatMap((text) => text.split(/[ ,]+/)),
  };
}

/** Returns the values at the dotted `path` in `source` as strings. An object yields the first of `idFields` that it has. */
export function getClaimStrings(source: unknown, path: string, idFields: string[] = ["id", "@id", "name"]): string[] {
  return [getClaimValue(source, path)].flat(2).flatMap((value) => {
    const scalar = isObject(value) ? idFields.map((field) => value[field]).find((id) => id !== undefined) : value;
    if (scalar instanceof LosslessNumber || typeof scalar === "number") return String(scalar);
    return typeof scalar === "string" && scalar !== "" ? scalar : [];
  });
}

/**
 * Returns the value at the dotted `path` in `source`. On an array, a numeric segment selects one item, and any other
 * applies to every item. `path` is not split in advance, since a key may contain dots, as `https://example.com/roles` does.
 */
function getClaimValue(source: unknown, path: string): unknown {
  if (Array.isArray(source)) {
    const [, index, remainingPath] = /^(\d+)(?:\.(.+))?$/.exec(path) ?? [];
    if (index === undefined) return source.map((item) => getClaimValue(item, path));
    return remainingPath === undefined ? source[Number(index)] : getClaimValue(source[Number(index)], remainingPath);
  }
  if (!isObject(source)) return undefined;
  if (Object.hasOwn(source, path)) return source[path];
  const key = Object.keys(source).find((name) => path.startsWith(`${name}.`));
  return key === undefined ? undefined : getClaimValue(source[key], path.slice(key.length + 1));
}
