import type { JsonObject } from "../core/json/lossless.ts";
import type { JsonSchema } from "../core/json/schema.ts";

/** A parsed spec. Swagger 2.0, OpenAPI 3.x and OData `$metadata` are all normalized to this form. */
export interface ApiSpec {
  title: string;
  version: string;
  /** The URL of the first server, with its variables substituted. It may be relative or empty. */
  serverUrl: string;
  /** The path of `serverUrl`, without a trailing slash. */
  basePath: string;
  /** Where the API expects a token. If absent, the token is sent as `Authorization: Bearer`. */
  tokenLocation?: ParameterLocation;
  /** What precedes the token, if `tokenLocation` is the `Authorization` header and its description states it. */
  tokenPrefix?: string;
  /** Every location in which a security scheme puts a credential. */
  credentialLocations: ParameterLocation[];
  operations: Operation[];
  /** The operations that are not GETs, or that cannot be parsed. */
  unsupportedOperations: WithheldOperation[];
  resolveRef: RefResolver;
}

/** Follows the `$ref` of `node`, if it has one. Returns `undefined` if it is broken or the result is not an object. */
export type RefResolver = (node: unknown) => JsonObject | undefined;

/** Like `RefResolver`, but returns any value, and throws `UnsupportedOperationError` for a broken `$ref`. */
export type RefFollower = (node: unknown) => unknown;

export interface ParameterLocation {
  in: "path" | "query" | "header" | "cookie";
  name: string;
}

/** A GET operation. */
export interface Operation {
  path: string;
  operationId?: string;
  summary?: string;
  description?: string;
  tags: string[];
  deprecated: boolean;
  parameters: OperationParameter[];
  /** The media types of a successful response, most preferred first. */
  mediaTypes: string[];
  /** The schema of a successful JSON response, with its references unresolved. */
  responseSchema?: unknown;
  /** The first example of a successful JSON response. */
  responseExample?: unknown;
  /** The header names of a successful response. */
  responseHeaderNames: string[];
  /** The URL of the operation's own server, if that is not one of the spec's default servers. */
  alternateServerUrl?: string;
  /** True if the same path also has a POST, PUT, PATCH or DELETE operation. */
  hasWriteMethod?: boolean;
  /** The `x-` fields of the operation and of its path item. */
  extensions: JsonObject;
}

export type ParameterStyle =
  | "simple"
  | "label"
  | "matrix"
  | "form"
  | "spaceDelimited"
  | "pipeDelimited"
  | "tabDelimited"
  | "deepObject"
  /** The value is sent as JSON text. */
  | "json";

export interface OperationParameter extends ParameterLocation {
  /** True if the spec allows null. `schema` never includes the null type. */
  nullable?: boolean;
  required: boolean;
  description?: string;
  example?: unknown;
  /** A self-contained JSON Schema 2020-12, without references. */
  schema: JsonSchema;
  style: ParameterStyle;
  explode: boolean;
  allowReserved: boolean;
}

/** An operation that is not exposed as a tool. */
export interface WithheldOperation {
  method: string;
  path: string;
  /** The explanation that `vitrine inspect` prints. */
  reason: string;
  /** True if a heuristic withheld the operation, so it may be a false positive. Internal: not part of any output. */
  isHeuristic?: boolean;
}

/** An error that withholds one operation, with `message` as the reason. The rest of the spec still loads. */
export class UnsupportedOperationError extends Error {}
