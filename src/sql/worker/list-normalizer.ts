/**
 * Rewrites the values of list fields to arrays. XML-to-JSON converters and PHP send a list of none or one item as `{}`,
 * `""`, a lone object, `{item: …}` or an object keyed by index.
 */
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import { MASK } from "../../core/json/secret-fields.ts";
import {
  appendNestedPath,
  findItemElementName,
  getKeyedItems,
  isListName,
  type ListFieldNode,
  parseNestedList,
  toListItems,
} from "../tables/nested-lists.ts";
import { isObjectArraySchema, type SqlValueSchema } from "../tables/row-schema.ts";

/** Bounds the tree for rows whose field names are data. */
const MAX_FIELD_NODES = 20_000;

export class ListNormalizer {
  /** A field turned out to be a list after some of its values were read, so the rows must be read again. */
  needsSecondPass = false;
  #nodeCount = 0;

  /** `root` is the tree of a previous pass over the same rows, if there was one. */
  constructor(readonly root: ListFieldNode = { children: new Map() }) {}

  /** Marks the arrays of objects that `schema` declares on the way to `nestedPath` as lists. */
  addDeclaredLists(schema: SqlValueSchema, nestedPath: string, parent = this.root, parentPath = ""): void {
    for (const [name, fieldSchema] of schema.fields ?? []) {
      const path = appendNestedPath(parentPath, name);
      const node = `${nestedPath}_`.startsWith(`${path}_`) ? this.#getChild(parent, name) : undefined;
      if (!node) continue;
      if (isObjectArraySchema(fieldSchema)) {
        node.itemKind = "object";
        this.#addItemFieldNames(node, fieldSchema.items?.fields?.keys() ?? []);
      }
      this.addDeclaredLists(fieldSchema.items ?? fieldSchema, nestedPath, node, path);
    }
  }

  /** Converts the list fields of `object`, at any depth, in place. `schema` is its declared schema. */
  normalizeObject(object: JsonObject, schema: SqlValueSchema | undefined, parent = this.root): void {
    for (const name in object) {
      const value = object[name];
      const node = value === null ? undefined : this.#getChild(parent, name);
      if (!node) continue;
      const isScalar = typeof value !== "object";
      if (isScalar && !node.itemKind) {
        node.hasUnconvertedValue = true;
        continue;
      }
      const fieldSchema = schema?.fields?.get(name);
      if (fieldSchema?.isOverridden) continue;
      const items = this.#readItems(value, name, node, fieldSchema);
      if (items) {
        if (items !== value) object[name] = items;
        for (const item of items) if (isObject(item)) this.normalizeObject(item, fieldSchema?.items, node);
        continue;
      }
      node.hasUnconvertedValue = true;
      if (isObject(value)) this.normalizeObject(value, fieldSchema, node);
    }
  }

  /** Returns the items of `value` if its field is a list, and records what `value` shows about that field in `node`. */
  #readItems(value: unknown, name: string, node: ListFieldNode, schema?: SqlValueSchema): unknown[] | undefined {
    let items = parseNestedList(value)?.items;
    if (!items && isObject(value) && schema?.kind !== "object") {
      const elementName = findItemElementName(value, name);
      const content = elementName === undefined ? undefined : value[elementName];
      const isWrapper = Array.isArray(content)
        ? content.some(isObject)
        : elementName === "item" && isObject(content) && isListName(name);
      if (isWrapper) {
        node.elementName = elementName;
        items = toListItems(value, name);
      } else if (isObject(value["0"])) items = getKeyedItems(value);
    }
    if (items && items.length > 0 && node.itemKind !== "object") {
      const itemKind = items.some(isObject) ? "object" : "scalar";
      this.needsSecondPass ||= itemKind !== node.itemKind && node.hasUnconvertedValue === true;
      node.itemKind = itemKind;
    }
    if (isObject(items?.[0]) && !node.itemFieldNames) this.#addItemFieldNames(node, Object.keys(items[0]));
    if (items || !node.itemKind) return items;
    return node.itemKind === "object" ? this.#toObjectItems(value, name, node) : toScalarItems(value, name, schema);
  }

  /** Returns the items of `value`, which is not an array. An object with the fields of other items is one item. */
  #toObjectItems(value: unknown, name: string, node: ListFieldNode): unknown[] | undefined {
    const items = toListItems(value, name);
    const keys = isObject(value) && items && items.length > 1 ? Object.keys(value) : [];
    const isLoneItem = keys.length > 1 && keys.every((key) => node.itemFieldNames?.has(key));
    return isLoneItem ? [value] : items;
  }

  #addItemFieldNames(node: ListFieldNode, names: Iterable<string>): void {
    for (const name of names) node.itemFieldNames = (node.itemFieldNames ?? new Set<string>()).add(name);
  }

  #getChild(parent: ListFieldNode, name: string): ListFieldNode | undefined {
    let node = parent.children.get(name);
    if (!node && this.#nodeCount++ < MAX_FIELD_NODES) {
      node = { children: new Map() };
      parent.children.set(name, node);
    }
    return node;
  }
}

/**
 * Returns the items of `value`, whose field holds arrays of scalars in other rows. A lone scalar is an item only if
 * `name` or `schema` denotes a list, because a field such as `value` may have a different type in each row.
 */
function toScalarItems(value: unknown, name: string, schema: SqlValueSchema | undefined): unknown[] | undefined {
  if (isObject(value)) {
    const elementName = findItemElementName(value, name);
    if (elementName !== undefined) return toListItems(value[elementName], name) ?? [value[elementName]];
    return Object.keys(value).every((key) => /^\d{1,3}$/.test(key)) ? Object.values(value) : undefined;
  }
  if (value === "") return [];
  if (value === MASK || (schema?.kind !== "array" && !isListName(name))) return undefined;
  return value === false ? [] : [value];
}
