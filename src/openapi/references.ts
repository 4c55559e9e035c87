import { unescape as percentDecode } from "node:querystring";
import { getErrorMessage } from "../core/errors.ts";
import { parseSpecFile } from "../core/formats/yaml.ts";
import { isObject, type JsonObject } from "../core/json/lossless.ts";
import { truncateText } from "../core/text/words.ts";
import { collectSchemaAnchors } from "./anchors.ts";
import { UnsupportedOperationError } from "./model.ts";
import { formatSpecLocation, type SpecSource } from "./spec-source.ts";

interface SpecFile {
  url: URL;
  content: unknown;
  /** The target of each `$ref` value that occurs in this file. */
  targetByRef: Map<string, RefTarget | UnsupportedOperationError>;
}

interface RefTarget {
  node: unknown;
  file: SpecFile;
}

/** Keywords whose content no GET needs: examples, other methods, extensions, and 3xx to 5xx responses. */
const SKIPPED_KEYWORD_PATTERN =
  /^(examples?|post|put|patch|delete|options|head|trace|callbacks|links|x-.*|[345](\d\d|XX))$/;
/** Keywords whose keys are user-defined names. A property named `links` must not be skipped as a keyword. */
const MAP_KEYWORD_PATTERN = /^(properties|headers|paths|securitySchemes)$/;
/** A longer chain of references is treated as circular. */
const MAX_REF_HOPS = 32;
/** The hops charged for a `$ref` in the middle of a JSON Pointer. These lookups branch, so at most 8 may nest. */
const NESTED_REF_HOP_COST = MAX_REF_HOPS / 8;

/**
 * Resolves every `$ref` in advance, loading other files as needed, so that `followRef` is synchronous.
 * A broken reference throws only when it is followed.
 */
export class RefIndex {
  readonly #source: SpecSource;
  readonly #fileByUrl = new Map<string, SpecFile | UnsupportedOperationError>();
  readonly #targetByNode = new Map<JsonObject, RefTarget | UnsupportedOperationError>();
  readonly #mergedSchemaByNode = new Map<JsonObject, JsonObject>();
  readonly #anchorsByFile = new Map<SpecFile, Map<string, JsonObject>>();

  private constructor(source: SpecSource) {
    this.#source = source;
  }

  /** Indexes every reference that is reachable from `roots`, which are nodes of the root file's `document`. */
  static async build(source: SpecSource, document: JsonObject, roots: unknown[]): Promise<RefIndex> {
    const refIndex = new RefIndex(source);
    const file: SpecFile = { url: source.rootUrl, content: document, targetByRef: new Map() };
    refIndex.#fileByUrl.set(source.rootUrl.href, file);
    await refIndex.#crawlRefs(roots.map((node) => ({ node, file })));
    return refIndex;
  }

  /** Returns `node`, or the end of its chain of references. Siblings of a `$ref` override the target's fields. */
  followRef(node: unknown, hopCount = 0): unknown {
    if (!isObject(node) || typeof node.$ref !== "string") return node;
    const target = this.#targetByNode.get(node) ?? createRefError(node.$ref, "was not indexed");
    if (target instanceof UnsupportedOperationError) throw target;
    if (hopCount > MAX_REF_HOPS) throw createRefError(node.$ref, "is circular");
    const resolved = this.followRef(target.node, hopCount + 1);
    if (!isObject(resolved) || Object.keys(node).length === 1) return resolved;
    // The merged object is cached, because callers detect cycles by object identity.
    if (!this.#mergedSchemaByNode.has(node)) {
      const { $ref: _, ...siblings } = node;
      this.#mergedSchemaByNode.set(node, { ...resolved, ...siblings });
    }
    return this.#mergedSchemaByNode.get(node);
  }

  async #crawlRefs(stack: RefTarget[]): Promise<void> {
    const visitedNodes = new Set<unknown>();
    for (let current = stack.pop(); current; current = stack.pop()) {
      const { node, file } = current;
      for (const refNode of findRefNodes(node, visitedNodes)) {
        const ref = refNode.$ref as string;
        let target = file.targetByRef.get(ref);
        if (target === undefined) {
          target = await this.#findTarget(ref, file).catch((error: unknown) =>
            createRefError(ref, `cannot be resolved: ${getErrorMessage(error)}`),
          );
          file.targetByRef.set(ref, target);
          if (!(target instanceof UnsupportedOperationError)) stack.push(target);
        }
        this.#targetByNode.set(refNode, target);
      }
    }
  }

  /** Resolves `ref` relative to `baseFile`. The fragment of `ref` is a JSON Pointer or an anchor name. */
  async #findTarget(ref: string, baseFile: SpecFile, hopCount = 0): Promise<RefTarget> {
    if (hopCount > MAX_REF_HOPS) throw new Error("it is circular");
    const [uri = "", fragment = ""] = ref.split("#");
    let { node, file } =
      uri === "" ? { node: baseFile.content, file: baseFile } : await this.#resolveResource(uri, baseFile);
    const isPointer = fragment.startsWith("/");
    if (fragment !== "" && !isPointer) node = this.#getAnchors(file).get(`#${fragment}`);
    for (const token of isPointer ? fragment.split("/").slice(1) : []) {
      // A pointer may pass through a node that is itself a reference.
      while (getPointerChild(node, token) === undefined && isObject(node) && typeof node.$ref === "string") {
        hopCount += NESTED_REF_HOP_COST;
        ({ node, file } = await this.#findTarget(node.$ref, file, hopCount));
      }
      node = getPointerChild(node, token);
    }
    // In an embedded schema that has its own `$defs`, a pointer may be relative to that schema, not to the file.
    if (node === undefined && uri === "") node = this.#getAnchors(file).get(`#${fragment}`);
    if (node === undefined) throw new Error("its target does not exist");
    return { node, file };
  }

  /** Returns the schema in `baseFile` whose `$id` is `uri`, or else the root of the file at `uri`. */
  async #resolveResource(uri: string, baseFile: SpecFile): Promise<RefTarget> {
    const node = this.#getAnchors(baseFile).get(uri);
    if (node) return { node, file: baseFile };
    const file = await this.#loadFile(new URL(uri, baseFile.url));
    return { node: file.content, file };
  }

  #getAnchors(file: SpecFile): Map<string, JsonObject> {
    const anchors = this.#anchorsByFile.get(file) ?? collectSchemaAnchors(file.content);
    this.#anchorsByFile.set(file, anchors);
    return anchors;
  }

  /** Reads and parses the file at `url` once. A failure is cached too. */
  async #loadFile(url: URL): Promise<SpecFile> {
    let file = this.#fileByUrl.get(url.href);
    if (file === undefined) {
      try {
        const content = await parseSpecFile(await this.#source.read(url), formatSpecLocation(url));
        file = { url, content, targetByRef: new Map() };
      } catch (error) {
        file = new UnsupportedOperationError(getErrorMessage(error).replace(/\.$/, ""));
      }
      this.#fileByUrl.set(url.href, file);
    }
    if (file instanceof UnsupportedOperationError) throw file;
    return file;
  }
}

function createRefError(ref: string, problem: string): UnsupportedOperationError {
  return new UnsupportedOperationError(`The reference "${truncateText(ref, 200)}" ${problem}.`);
}

/** Returns the child of `node` that the JSON Pointer `token` selects. Tries `token` as is, then percent-decoded. */
function getPointerChild(node: unknown, token: string): unknown {
  if (typeof node !== "object" || node === null) return undefined;
  const candidates = token.includes("%") ? [token, percentDecode(token)] : [token];
  const key = candidates
    .map((candidate) => candidate.replaceAll("~1", "/").replaceAll("~0", "~"))
    .find((candidate) => Object.hasOwn(node, candidate));
  return key === undefined ? undefined : (node as JsonObject)[key];
}

/** Returns the objects under `root` that have a `$ref`. Skips `visitedNodes`, and adds each visited node to it. */
function findRefNodes(root: unknown, visitedNodes: Set<unknown>): JsonObject[] {
  const refNodes: JsonObject[] = [];
  const stack = [root];
  while (stack.length > 0) {
    const node = stack.pop() as JsonObject;
    if (typeof node !== "object" || node === null || visitedNodes.has(node)) continue;
    visitedNodes.add(node);
    if (typeof node.$ref === "string") refNodes.push(node);
    for (const key in node) {
      const value = node[key];
      if (typeof value !== "object" || value === null || SKIPPED_KEYWORD_PATTERN.test(key)) continue;
      if (!MAP_KEYWORD_PATTERN.test(key) || "$ref" in value) stack.push(value);
      else for (const name in value) stack.push((value as JsonObject)[name]);
    }
  }
  return refNodes;
}
