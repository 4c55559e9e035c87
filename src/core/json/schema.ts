export interface JsonSchema {
  type?: string | string[];
  description?: string;
  format?: string;
  enum?: unknown[];
  default?: unknown;
  minimum?: number;
  maximum?: number;
  items?: JsonSchema;
  properties?: Record<string, JsonSchema>;
  additionalProperties?: JsonSchema | boolean;
  required?: string[];
  anyOf?: JsonSchema[];
  [keyword: string]: unknown;
}

/** Returns the types that a schema allows, including those of its `anyOf` branches. */
export function getSchemaTypes({ anyOf, type = [] }: JsonSchema): string[] {
  return anyOf ? anyOf.flatMap(getSchemaTypes) : typeof type === "string" ? [type] : type;
}
