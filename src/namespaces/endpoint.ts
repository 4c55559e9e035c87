import type { JsonObject } from "../core/json/lossless.ts";
import type { JsonSchema } from "../core/json/schema.ts";
import type { ApiSpec, Operation, OperationParameter, WithheldOperation } from "../openapi/model.ts";
import type { ODataInfo } from "../openapi/odata/model.ts";
import type { PaginationPlan } from "./pagination/plan.ts";
import type { RouteMatcher } from "./route-matcher.ts";

/** The tools compiled from a spec, with names assigned and settings applied. */
export interface Catalog {
  spec: ApiSpec;
  endpoints: Endpoint[];
  /** The endpoints that `tools.include` or `tools.exclude` removes. */
  excludedEndpoints: Endpoint[];
  /** Every operation that is not in `endpoints`, including those of `excludedEndpoints`. */
  withheld: WithheldOperation[];
  /** Matches every GET of the spec, including the withheld ones. */
  routeMatcher: RouteMatcher<Endpoint>;
  /** Whether `tools.include` and `tools.exclude` allow `toolName`. */
  isToolIncluded(toolName: string): boolean;
}

/** A GET operation that is exposed as a tool. */
export interface Endpoint {
  /** For example, `bankAccounts.list`. */
  name: string;
  /** For example, `bankAccounts`. */
  namespace: string;
  /** Inferred from the spec. A response of a different shape is still handled according to its actual shape. */
  kind: "list" | "get" | "other";
  description: string;
  operation: Operation;
  /** The API parameters that a caller may set. */
  inputs: ParameterInput[];
  /** The schema of `inputs` and of the built-in arguments, such as `_fields`. */
  inputSchema: JsonSchema;
  /** Default arguments by argument name: those implied by the spec, overridden by `namespaces.<name>.defaults`. */
  defaults: JsonObject;
  pagination: PaginationPlan;
  /** The schema of one row or record, with its references unresolved. */
  recordSchema?: unknown;
  /** Present if the API is an OData service. */
  odata?: ODataInfo;
}

/** One argument of a tool. */
export interface ToolInput {
  /** The name in the tool's input schema, such as `date_after`. */
  name: string;
  /** The API's name for the parameter, such as `date[after]`. It is accepted as an alias of `name`. */
  wireName?: string;
  required: boolean;
  description?: string;
  /** Nested properties have their wire names. */
  schema: JsonSchema;
}

/** An argument that is sent to the API as `parameter`. */
export interface ParameterInput extends ToolInput {
  parameter: OperationParameter;
}
