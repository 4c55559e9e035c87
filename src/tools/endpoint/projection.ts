import { CallError } from "../../core/errors.ts";
import type { JsonText, Span } from "../../core/json/json-text.ts";
import { formatSuggestion } from "../../core/text/suggestions.ts";
import { truncateText } from "../../core/text/words.ts";
import type { RefResolver } from "../../openapi/model.ts";
import { getItemSchema, getPropertySchemas } from "../../openapi/schema-fields.ts";

const MAX_OBSERVED_PATHS = 2000;

/** Selects the `_fields` of each row, and records the paths that the rows contain, to detect a misspelled field. */
export class Projection {
  readonly #requestedPaths: Set<string>;
  /**
   * The ancestors of the requested paths: `a` and `a.b` for `a.b.c`. A field name may contain dots, so paths are
   * compared as strings and never split.
   */
  readonly #parentPaths = new Set<string>();
  readonly #observedPaths = new Set<string>();
  /** The parent paths that have a non-empty value in at least one row. */
  readonly #nonEmptyPaths = new Set<string>();
  readonly #serializedKeyByName = new Map<string, string>();
  /** Once this many top-level fields have been found, the remainder of a row is skipped. */
  readonly #maxTopLevelFields: number;

  constructor(fields: readonly string[]) {
    this.#requestedPaths = new Set(fields);
    for (const field of fields)
      for (const dot of field.matchAll(/\./g)) this.#parentPaths.add(field.slice(0, dot.index));
    this.#maxTopLevelFields = new Set([...this.#requestedPaths, ...this.#parentPaths]).size;
  }

  /** Returns the masked JSON of `row`, with only the requested fields. */
  apply(json: JsonText, row: Span): string {
    return this.#projectValue(json, row, "");
  }

  /** Throws `unknownField` for a requested field that is neither in a projected row nor in `recordSchema`. */
  assertFieldsExist(recordSchema: unknown, resolveRef: RefResolver): void {
    for (const field of this.#requestedPaths) {
      if (this.#observedPaths.has(field) || this.#hasRequestedAncestor(field)) continue;
      const schemaPaths = listSchemaPaths(field, recordSchema, resolveRef);
      if (schemaPaths.includes(field)) continue;
      const knownPaths = [...this.#observedPaths, ...schemaPaths];
      const parentPath = [...this.#parentPaths]
        .filter((path) => field.startsWith(`${path}.`) && knownPaths.includes(path))
        .at(-1);
      // If the parent is empty in every row and the spec lists no fields for it, the name cannot be checked.
      const siblingPaths = knownPaths.filter((path) => parentPath === undefined || path.startsWith(`${parentPath}.`));
      if (siblingPaths.length === 0 && !this.#nonEmptyPaths.has(parentPath ?? "")) continue;
      const hint =
        formatSuggestion(field, siblingPaths) || (parentPath ? ` "${parentPath}" has no nested fields.` : "");
      throw new CallError(
        "unknownField",
        `The argument "_fields" names "${truncateText(field, 100)}", which the records do not have.${hint}`,
      );
    }
  }

  #hasRequestedAncestor(field: string): boolean {
    return [...field.matchAll(/\./g)].some((dot) => this.#requestedPaths.has(field.slice(0, dot.index)));
  }

  #projectValue(json: JsonText, value: Span, path: string): string {
    const type = json.getType(value);
    if (type === "array") {
      const elements = json.getElements(value).map((element) => this.#projectValue(json, element, path));
      return `[${elements.join(",")}]`;
    }
    if (!json.isEmpty(value)) this.#nonEmptyPaths.add(path);
    if (type !== "object") return json.getMaskedJson(value);
    let text = "";
    let remainingFieldCount = path ? Number.POSITIVE_INFINITY : this.#maxTopLevelFields;
    json.getMembers(value, (member) => {
      const memberPath = path ? `${path}.${member.name}` : member.name;
      const isRequested = this.#requestedPaths.has(memberPath);
      const isIncluded = isRequested || this.#parentPaths.has(memberPath);
      if (isIncluded || this.#observedPaths.size < MAX_OBSERVED_PATHS) this.#observedPaths.add(memberPath);
      if (!isIncluded) return false;
      text +=
        (text ? "," : "{") +
        this.#serializeKey(member.name) +
        (isRequested ? json.getMaskedJson(member) : this.#projectValue(json, member, memberPath));
      return --remainingFieldCount === 0;
    });
    return text ? `${text}}` : "{}";
  }

  #serializeKey(name: string): string {
    if (!this.#serializedKeyByName.has(name)) this.#serializedKeyByName.set(name, `${JSON.stringify(name)}:`);
    return this.#serializedKeyByName.get(name) as string;
  }
}

/** Returns the paths that `schema` defines at each level of the dotted path `field`. */
function listSchemaPaths(field: string, schema: unknown, resolveRef: RefResolver, prefix = ""): string[] {
  return [...getPropertySchemas(getItemSchema(schema, resolveRef) ?? schema, resolveRef)].flatMap(
    ([name, propertySchema]) => {
      const path = prefix + name;
      return field.startsWith(`${path}.`)
        ? [path, ...listSchemaPaths(field, propertySchema, resolveRef, `${path}.`)]
        : [path];
    },
  );
}
