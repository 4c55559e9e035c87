/** Converts the API's parameter names to argument names that every MCP client accepts. */
import { toAscii } from "../../core/text/transliterate.ts";

const VALID_NAME_PATTERN = /^[A-Za-z_][A-Za-z0-9_]{0,63}$/;
const NAME_BY_OPERATOR: Record<string, string> = {
  "<=": "lte",
  ">=": "gte",
  "!=": "ne",
  "<>": "ne",
  "<": "lt",
  ">": "gt",
  "!": "not",
  "~": "like",
};
/** A long name is shortened to this many characters from each end. Affixes such as `_list` then still fit in 64. */
const RETAINED_END_LENGTH = 28;

/**
 * Returns a valid, unique argument name for each of `wireNames`. A name that is already valid is unchanged.
 * No generated name is one of `reservedNames`.
 */
export function toArgumentNames(wireNames: string[], reservedNames: string[] = []): string[] {
  const usedNames = new Set([...reservedNames, ...wireNames.filter(isValidArgumentName)]);
  return wireNames.map((wireName, index) => {
    if (isValidArgumentName(wireName) && wireNames.indexOf(wireName) === index) return wireName;
    const baseName = sanitizeArgumentName(wireName);
    let name = wireName.endsWith("[]") && usedNames.has(baseName) ? `${baseName}_list` : baseName;
    for (let suffix = 2; usedNames.has(name); suffix++) name = `${baseName}_${suffix}`;
    usedNames.add(name);
    return name;
  });
}

/** An inherited name such as `constructor` or `__proto__` is invalid: the argument would never appear to be absent. */
function isValidArgumentName(name: string): boolean {
  return VALID_NAME_PATTERN.test(name) && !(name in Object.prototype);
}

function sanitizeArgumentName(wireName: string): string {
  const words = toAscii(wireName)
    .replace(/<=|>=|!=|<>|[<>!~]/g, (operator) => ` ${NAME_BY_OPERATOR[operator]} `)
    .match(/\w+/g);
  const name = words?.join("_") ?? "value";
  if (name in Object.prototype) return `${name}_`;
  // The middle is removed, because long names often differ only at the end: `…[before]`, `…[after]`.
  const shortName =
    name.length > 2 * RETAINED_END_LENGTH + 1
      ? `${name.slice(0, RETAINED_END_LENGTH)}_${name.slice(-RETAINED_END_LENGTH)}`
      : name;
  return /^\d/.test(shortName) ? `_${shortName}` : shortName;
}
