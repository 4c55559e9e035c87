import type { ScalarTagDefinition } from "js-yaml";
import { getErrorMessage, SetupError } from "../errors.ts";
import { decodeTextFile, toUtf8 } from "../text/encoding.ts";

/** Matches a possible YAML anchor (`&name`). Without an anchor, a document has no aliases to expand. */
const ANCHOR_PATTERN = /[\s[,]&\S/;

/**
 * Parses an operator's JSON or YAML file. `label` names the file in errors. A duplicate key is rejected, because one
 * of its values would be silently lost.
 */
export async function parseDataFile(bytes: Buffer, label: string): Promise<unknown> {
  return parseYaml(decodeTextFile(bytes, label), label, false);
}

/**
 * Parses a JSON or YAML spec. `label` names the file in errors. For a duplicate key the last value is used, as in JSON,
 * because the operator usually cannot edit a vendor's spec.
 */
export async function parseSpecFile(bytes: Buffer, label: string): Promise<unknown> {
  const text = toUtf8(bytes).toString();

  try {
    return JSON.parse(text);
  } catch {
    return parseYaml(text, label, true);
  }
}

async function parseYaml(text: string, label: string, allowsDuplicateKeys: boolean): Promise<unknown> {
  const { CORE_SCHEMA, floatCoreTag, intCoreTag, loadAll, mergeTag, YAMLException } = await import("js-yaml");
  const schema = CORE_SCHEMA.withTags(
    mergeTag,
    createLosslessNumberTag(intCoreTag),
    createLosslessNumberTag(floatCoreTag),
  );
  // Alias and merge key expansion are limited in proportion to the file size, to stop a "billion laughs" document.
  const maxValueCount = 100_000 + 20 * text.length;
  let documents: unknown[];
  try {
    documents = loadAll(text, { schema, json: allowsDuplicateKeys, maxTotalMergeKeys: 100_000 + text.length }).filter(
      (document) => document !== null,
    );
  } catch (error) {
    // The library's message is not used, because it quotes the file, which may contain a secret.
    const reason =
      error instanceof YAMLException
        ? `${error.reason} at line ${(error.mark?.line ?? 0) + 1}`
        : getErrorMessage(error);
    throw new SetupError("invalidYaml", `${label} is neither JSON nor YAML: ${reason}.`);
  }
  if (documents.length > 1)
    throw new SetupError(
      "invalidYaml",
      `${label} contains ${documents.length} YAML documents, but exactly 1 is expected.`,
    );
  if (ANCHOR_PATTERN.test(text) && countExpandedValues(documents[0], new Map()) > maxValueCount) {
    throw new SetupError("invalidYaml", `${label} has YAML aliases that expand to more than ${maxValueCount} values.`);
  }
  return documents[0];
}

/**
 * Wraps `tag` so that a scalar stays a string if converting it to a number would change its digits, as with the account
 * `0100`, the version `1.10` or a 19-digit id.
 */
function createLosslessNumberTag(tag: ScalarTagDefinition<number>): ScalarTagDefinition<number | string> {
  return {
    ...(tag as ScalarTagDefinition<number | string>),
    resolve(source, ...resolveArgs) {
      const value = tag.resolve(source, ...resolveArgs);
      return typeof value === "number" && /^[-+]?[\d.]+$/.test(source) && String(value) !== source ? source : value;
    },
  };
}

/** Counts the values in `node` with every alias expanded. A circular reference counts as one value. */
function countExpandedValues(node: unknown, countByNode: Map<object, number>): number {
  if (typeof node !== "object" || node === null) return 1;
  let count = countByNode.get(node);
  if (count === undefined) {
    countByNode.set(node, 1);
    count = Object.values(node).reduce<number>((sum, value) => sum + countExpandedValues(value, countByNode), 1);
    countByNode.set(node, count);
  }
  return count;
}
