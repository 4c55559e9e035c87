import { measureResultText, type ResultLimit } from "../../core/result-limit.ts";
import { truncateText } from "../../core/text/words.ts";
import type { Envelope } from "../../proxy/pagination/envelope.ts";
import type { ResponseField } from "../../proxy/pagination/envelope-fields.ts";

const MAX_OMITTED_PATHS = 5;

/** Nested fields by name. A leaf is the JSON text of a value. */
type MetadataTree = Map<string, MetadataTree | string>;

/**
 * Collects the `meta` of a list result: the envelope fields of all its pages other than rows and pagination, such as
 * warnings and sync tokens. Fields that do not fit in `maxChars` are named in `_omittedForSize`.
 */
export class ListMetadata {
  readonly #tree: MetadataTree = new Map();
  readonly #omittedPaths = new Set<string>();
  #remainingChars: number;
  readonly #limit: ResultLimit;

  constructor(maxChars: number, limit: ResultLimit) {
    this.#limit = limit;
    this.#remainingChars = maxChars;
  }

  add(envelope: Envelope, totalCount: number | undefined): void {
    for (const field of envelope.fields) {
      const { span } = field;
      if (!span || envelope.json.isEmpty(span) || !isInformativeField(field, envelope.rows.length, totalCount))
        continue;
      const path = getMetadataPath(field, envelope);
      // A UTF-16 code unit takes at most 3 bytes in UTF-8, so a longer value cannot fit, and is not decoded.
      const mayFit = span.end - span.start <= this.#remainingChars * 3;
      if (!mayFit || !this.#trySetField(path, envelope.json.getMaskedJson(span))) this.#recordOmission(path.join("."));
    }
  }

  /** Returns `"meta":{…},` with its trailing comma, or an empty string if there are no fields. */
  serialize(): string {
    const tree = new Map(this.#tree);
    if (this.#omittedPaths.size > 0) tree.set("_omittedForSize", JSON.stringify([...this.#omittedPaths]));
    return tree.size === 0 ? "" : `"meta":${serializeTree(tree)},`;
  }

  /** Stores the JSON `text` at `path`. Returns false, and stores nothing, if it does not fit. */
  #trySetField(path: string[], text: string): boolean {
    const name = path.at(-1) as string;
    const previousJson = path.reduce<MetadataTree | string | undefined>(
      (node, segment) => (node instanceof Map ? node.get(segment) : undefined),
      this.#tree,
    );
    const value = typeof previousJson === "string" ? mergeMetadataValues(previousJson, text) : text;
    const measureText = (json: string): number => measureResultText(json, this.#limit);
    const addedChars =
      typeof previousJson === "string"
        ? measureText(value) - measureText(previousJson)
        : measureText(value + JSON.stringify(path)) + path.length * 2;
    if (addedChars > this.#remainingChars) return false;
    this.#remainingChars -= addedChars;
    let node = this.#tree;
    for (const segment of path.slice(0, -1)) {
      if (!(node.get(segment) instanceof Map)) node.set(segment, new Map());
      node = node.get(segment) as MetadataTree;
    }
    node.set(name, value);
    return true;
  }

  #recordOmission(path: string): void {
    if (this.#omittedPaths.size < MAX_OMITTED_PATHS) this.#omittedPaths.add(truncateText(path, 40));
  }
}

/**
 * Returns whether a field adds information to the result's own fields. A count that equals `rowCount` or `totalCount`,
 * any other pagination field, and `"object": "list"` do not.
 */
function isInformativeField(
  { role, path, text }: ResponseField,
  rowCount: number,
  totalCount: number | undefined,
): boolean {
  if (role === "count" || role === "total" || role === "ambiguousTotal")
    return ![rowCount, totalCount].includes(Number(text));
  return !role && !(path.length === 1 && path[0] === "object" && text === "list");
}

/**
 * Returns the path of a field in `meta`. Fields of the API's own `meta` are hoisted, unless their name would conflict.
 */
function getMetadataPath({ path }: ResponseField, { fields }: Envelope): string[] {
  const shouldHoist = path.length > 1 && path[0] === "meta" && !fields.some((field) => field.path[0] === path[1]);
  return shouldHoist ? path.slice(1) : path;
}

/**
 * Merges one field's values from two pages. Arrays are concatenated unless `newJson` is a repeat. Otherwise `newJson`
 * wins.
 */
function mergeMetadataValues(previousJson: string, newJson: string): string {
  if (!previousJson.startsWith("[") || !newJson.startsWith("[")) return newJson;
  const [previousItems, newItems] = [previousJson.slice(1, -1), newJson.slice(1, -1)];
  return `,${previousItems},`.includes(`,${newItems},`) ? previousJson : `[${previousItems},${newItems}]`;
}

function serializeTree(tree: MetadataTree): string {
  return `{${[...tree].map(([name, value]) => `${JSON.stringify(name)}:${typeof value === "string" ? value : serializeTree(value)}`).join(",")}}`;
}
