/** Builds the `inputSchema` that clients see for a tool. */
import type { JsonObject } from "../../core/json/lossless.ts";
import type { JsonSchema } from "../../core/json/schema.ts";
import { memoizeByKey } from "../../core/memoize.ts";
import type { OperationParameter } from "../../openapi/model.ts";
import type { ParameterInput, ToolInput } from "../endpoint.ts";
import { shortenDescription } from "../short-description.ts";
import { toArgumentNames } from "./argument-names.ts";

type InputSchemaSource = ToolInput & Partial<ParameterInput>;

export const ROWS_INPUT: ToolInput = {
  name: "_rows",
  required: false,
  description: "Row limit, across pages. Default: one page.",
  schema: { type: "integer", minimum: 1 },
};
export const CURSOR_INPUT: ToolInput = {
  name: "_cursor",
  required: false,
  description: "A prior result's `next`. It includes the filters.",
  schema: { type: "string" },
};
export const FIELDS_INPUT: ToolInput = {
  name: "_fields",
  required: false,
  description: "Fields to return; dot paths if nested.",
  schema: { type: "array", items: { type: "string", minLength: 1, maxLength: 500 }, maxItems: 500 },
};

const MAX_ARGUMENT_DESCRIPTION_LENGTH = 400;

/** Builds the schema of `inputs`. An input with an entry in `defaults` is optional, and shows a scalar default. */
export function buildInputSchema(inputs: InputSchemaSource[], defaults: JsonObject = {}): JsonSchema {
  const requiredNames = inputs.filter(({ name, required }) => required && !(name in defaults)).map(({ name }) => name);
  const propertyEntries = inputs.map((input) => {
    const { name, schema, parameter } = input;
    if (name in defaults) {
      return [name, buildPropertySchema(input, typeof defaults[name] === "object" ? undefined : defaults[name])];
    }
    // Operations share a parameter object, but it is a valid key only if this input did not adjust its schema.
    const cacheKey = parameter?.schema === schema ? parameter : input;
    return [name, buildPropertySchemaMemoized(cacheKey, input)];
  });
  return {
    type: "object",
    properties: Object.fromEntries(propertyEntries),
    ...(requiredNames.length > 0 && { required: requiredNames }),
    additionalProperties: false,
  };
}

/** Hundreds of tools can share one parameter, and all tools share the built-in inputs. */
const buildPropertySchemaMemoized = memoizeByKey(
  (_cacheKey: OperationParameter | ToolInput, input: InputSchemaSource): JsonSchema =>
    buildPropertySchema(input, input.schema.default),
);

function buildPropertySchema(
  { schema, parameter, description = schema.description }: InputSchemaSource,
  defaultValue: unknown,
): JsonSchema {
  const propertySchema = toExposedSchema({ ...schema, description, default: defaultValue });
  // An inferred `date-time` format is not exposed. Vitrine also accepts a date for it, which a client would reject.
  if (parameter && !parameter.schema.format) delete propertySchema.format;
  return parameter?.nullable && !parameter.required ? toNullableSchema(propertySchema) : propertySchema;
}

/** Adds null to `schema`, so that a client that validates arguments accepts the null that the spec allows. */
function toNullableSchema(schema: JsonSchema): JsonSchema {
  if (schema.anyOf) return { ...schema, anyOf: [...schema.anyOf, { type: "null" }] };
  return {
    ...schema,
    ...(schema.type && { type: [schema.type, "null"].flat() }),
    ...(schema.enum && { enum: [...schema.enum, null] }),
  };
}

/** Returns a deep copy of `schema` with shortened descriptions, and with argument names in place of wire names. */
function toExposedSchema(schema: JsonSchema): JsonSchema {
  const {
    description,
    items,
    anyOf,
    properties,
    required,
    additionalProperties,
    default: defaultValue,
    ...otherKeywords
  } = schema;
  const result: JsonSchema = defaultValue === undefined ? otherKeywords : { ...otherKeywords, default: defaultValue };
  if (description) result.description = shortenDescription(description, MAX_ARGUMENT_DESCRIPTION_LENGTH);
  if (items) result.items = toExposedSchema(items);
  if (anyOf) result.anyOf = anyOf.map(toExposedSchema);
  if (additionalProperties !== undefined) {
    result.additionalProperties =
      typeof additionalProperties === "boolean" ? additionalProperties : toExposedSchema(additionalProperties);
  }
  if (properties) {
    const wireNames = Object.keys(properties);
    const argumentNames = toArgumentNames(wireNames);
    result.properties = Object.fromEntries(
      Object.values(properties).map((propertySchema, index) => [argumentNames[index], toExposedSchema(propertySchema)]),
    );
    if (required) result.required = required.map((wireName) => argumentNames[wireNames.indexOf(wireName)] as string);
  }
  return result;
}
