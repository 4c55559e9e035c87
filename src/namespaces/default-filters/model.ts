import type { JsonSchema } from "../../core/json/schema.ts";

/** The declaration of one optional query parameter, or of one property of an object parameter. */
export interface FilterDeclaration {
  /** The API's name, such as `filter[status]`. */
  name: string;
  schema: JsonSchema;
  description?: string;
  example?: unknown;
  /** The summary and the description of the operation. */
  operationText?: string;
  /** The nouns of the operation's path. The last one names the rows. */
  pathNouns?: string[];
}

/** How to request the rows that a default omits. */
export type FilterBypass =
  /** One value returns every row. `bound` is set if the value is an open date bound. */
  | { kind: "value"; value: unknown; bound?: "lower" | "upper" }
  /** One request per value returns every row. `null` stands for a request without the parameter. */
  | { kind: "partition"; values: unknown[] }
  /** The omitted rows are deleted records or test data, which a table does not contain. */
  | { kind: "keep" }
  /** No known value returns every row. */
  | { kind: "unavailable"; bound?: "lower" | "upper" };

/** The result of a rule for a parameter whose default omits rows. */
export interface FilterDecision {
  bypass: FilterBypass;
  /** The spec only suggests that rows are omitted. If the API rejects the bypass value, the default is used. */
  isSpeculative?: boolean;
  /** The parameter is a filter only if the rows have a field of the same name. */
  requiresField?: boolean;
}

/** A filter that omits rows from a list when the request does not set it. */
export interface DefaultFilter extends FilterDecision {
  /** The argument name. For a property of an object argument it is dotted, as in `filter.status`. */
  argument: string;
  /** The name of the rule that detected the default. */
  rule: string;
  /** The declared default, or else the sentence of the spec that describes it. */
  apiDefault: unknown;
  /** The values that the parameter accepts, if the spec enumerates them. */
  enumValues: unknown[];
  declaration: FilterDeclaration;
}
