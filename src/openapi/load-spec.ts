import { CallError, getErrorMessage, SetupError } from "../core/errors.ts";
import { parseSpecFile } from "../core/formats/yaml.ts";
import { isObject, type JsonObject } from "../core/json/lossless.ts";
import { toNonEmptyString } from "./coercion.ts";
import {
  type ApiSpec,
  type Operation,
  type RefFollower,
  type RefResolver,
  UnsupportedOperationError,
  type WithheldOperation,
} from "./model.ts";
import { annotateODataOperations } from "./odata/detect.ts";
import { getODataServiceRoot } from "./odata/metadata-url.ts";
import { parseOperation, type SpecParseContext, stripQueryAndFragment } from "./operation-object.ts";
import { RefIndex } from "./references.ts";
import { parseSecuritySchemes } from "./security-scheme.ts";
import { getDefaultServers, getFirstServerUrl, getServerBasePath } from "./server-object.ts";
import { type DocumentDownloader, formatSpecLocation, SpecSource } from "./spec-source.ts";

/** Matches a leading `<` in bytes decoded as Latin-1, after any byte order mark, UTF-16 zero bytes and whitespace. */
const XML_START_PATTERN = /^[\xef\xbb\xbf\xfe\xff\0\s]*</;
const NON_GET_METHODS = ["post", "put", "patch", "delete", "head", "options", "trace", "query"];

/** Loads Swagger 2.0, OpenAPI 3.x or OData `$metadata` from `location`, a file path or a URL. */
export async function loadSpec(location: string, download: DocumentDownloader): Promise<ApiSpec> {
  const source = await SpecSource.open(location, download);
  const label = formatSpecLocation(source.rootUrl);
  const bytes = await source.read(source.rootUrl).catch((error: unknown) => {
    const code = isSizeLimitError(error) ? "specTooLarge" : "unreadableSpec";
    throw new SetupError(code, `Cannot read the spec ${label}: ${getErrorMessage(error)}`, { cause: error });
  });
  const isXml = XML_START_PATTERN.test(bytes.toString("latin1", 0, 256));
  if (!isXml) return parseSpec(await parseSpecFile(bytes, label), source);

  const { translateODataMetadata } = await import("./odata/translate-metadata.ts");
  const { document, withheld } = translateODataMetadata(bytes, label, getODataServiceRoot(source.rootUrl));
  const spec = await parseSpec(document, source);
  return { ...spec, unsupportedOperations: [...spec.unsupportedOperations, ...withheld] };
}

/** Returns whether `error`, or an error that caused it, reports a file or a download above the size limit. */
function isSizeLimitError(error: unknown): boolean {
  if (error instanceof SetupError) return error.code === "specTooLarge";
  if (error instanceof CallError) return error.code === "responseTooLarge";
  return error instanceof Error && isSizeLimitError(error.cause);
}

async function parseSpec(document: unknown, source: SpecSource): Promise<ApiSpec> {
  const label = formatSpecLocation(source.rootUrl);
  assertOpenApiDocument(document, label);
  const { followRef, resolveRef } = await createRefResolvers(document, source);
  const paths = resolveRef(document.paths);
  if (!paths) throw new SetupError("invalidSpec", `${label} has no "paths", so there is nothing to serve.`);

  const info = resolveRef(document.info) ?? {};
  const pathItemsWithGet = Object.values(paths)
    .map((node) => resolveRef(node) ?? {})
    .filter((pathItem) => pathItem.get);
  const operationObjects = pathItemsWithGet.map((pathItem) => resolveRef(pathItem.get) ?? {});
  const defaultServers = getDefaultServers(
    document,
    pathItemsWithGet.map((pathItem, index) => operationObjects[index]?.servers ?? pathItem.servers),
  );
  const serverUrl = getFirstServerUrl(document, defaultServers);
  const { operations, unsupportedOperations } = parsePaths(paths, { document, defaultServers, followRef, resolveRef });
  return {
    title: toNonEmptyString(info.title) ?? "API",
    version: String(info.version ?? ""),
    serverUrl,
    basePath: getServerBasePath(serverUrl),
    ...parseSecuritySchemes(document, operationObjects, resolveRef),
    operations: annotateODataOperations(operations, document, resolveRef),
    unsupportedOperations,
    resolveRef,
  };
}

function assertOpenApiDocument(document: unknown, label: string): asserts document is JsonObject {
  if (isObject(document) && "$Version" in document) {
    throw new SetupError(
      "invalidSpec",
      `${label} is OData $metadata in JSON, which is not supported. Set spec to the XML form, which every OData service has.`,
    );
  }
  if (!isObject(document) || !/^[23](\.|$)/.test(String(document.openapi ?? document.swagger))) {
    throw new SetupError(
      "invalidSpec",
      `${label} is not an API description: it has no "openapi: 3.x" or "swagger: 2.0".`,
    );
  }
}

/** Indexes the references that are reachable from the paths and the security schemes of `document`. */
async function createRefResolvers(
  document: JsonObject,
  source: SpecSource,
): Promise<{ followRef: RefFollower; resolveRef: RefResolver }> {
  const { paths, components, securityDefinitions } = document;
  // If `components` is itself a reference, it must be followed to reach the security schemes.
  const securityRoot = isObject(components) && !components.$ref ? components.securitySchemes : components;
  const refIndex = await RefIndex.build(source, document, [paths, securityDefinitions, securityRoot]);
  const followRef: RefFollower = (node) => refIndex.followRef(node);
  const resolveRef: RefResolver = (node) => {
    try {
      const target = followRef(node);
      return isObject(target) ? target : undefined;
    } catch {
      return undefined;
    }
  };
  return { followRef, resolveRef };
}

function parsePaths(
  paths: JsonObject,
  context: SpecParseContext,
): Pick<ApiSpec, "operations" | "unsupportedOperations"> {
  const operations: Operation[] = [];
  const unsupportedOperations: WithheldOperation[] = [];
  const operationCountByPath = countGetOperationsByPath(paths, context.resolveRef);
  for (const [pathKey, node] of Object.entries(paths)) {
    if (pathKey.startsWith("x-")) continue;
    const path = pathKey.startsWith("/") ? pathKey : `/${pathKey}`;
    try {
      const pathItem = context.followRef(node);
      if (!isObject(pathItem)) throw new UnsupportedOperationError("Its path item is not an object.");
      const otherMethods = [
        ...NON_GET_METHODS.filter((method) => pathItem[method]),
        ...Object.keys(context.resolveRef(pathItem.additionalOperations) ?? {}),
      ];
      for (const method of otherMethods) {
        unsupportedOperations.push({ method: method.toUpperCase(), path, reason: "Vitrine sends only GET." });
      }
      if (!("get" in pathItem)) continue;
      // If two GETs shared a path and one were withheld, a cursor of the other could reach it.
      if (stripQueryAndFragment(path) !== path && operationCountByPath.get(stripQueryAndFragment(pathKey)) !== 1) {
        throw new UnsupportedOperationError("Its path differs from another GET's only in the query or the fragment.");
      }
      operations.push(parseOperation(path, pathItem, context));
    } catch (error) {
      if (!(error instanceof UnsupportedOperationError)) throw error;
      unsupportedOperations.push({ method: "GET", path, reason: error.message });
    }
  }
  return { operations, unsupportedOperations };
}

/** Counts the GET operations of each path, ignoring its query and fragment. */
function countGetOperationsByPath(paths: JsonObject, resolveRef: RefResolver): Map<string, number> {
  const countByPath = new Map<string, number>();
  for (const [pathKey, node] of Object.entries(paths)) {
    if (!resolveRef(node)?.get) continue;
    const path = stripQueryAndFragment(pathKey);
    countByPath.set(path, (countByPath.get(path) ?? 0) + 1);
  }
  return countByPath;
}
