import type { ErrorObject, ValidateFunction } from "ajv";
import { LosslessNumber } from "lossless-json";
import { CallError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json/lossless.ts";
import {
  compileSchema,
  formatSchemaError,
  getSchemaErrorPath,
  selectBestSchemaError,
} from "../../core/json/schema-validator.ts";
import { formatSuggestion } from "../../core/text/suggestions.ts";
import { truncateText } from "../../core/text/words.ts";
import type { ToolInput } from "../endpoint.ts";
import { toArgumentNames } from "./argument-names.ts";
import { coerceValue, createDuplicateArgumentError } from "./coerce-value.ts";

/** Normalizes and validates the arguments of one tool. */
export class ArgumentParser {
  readonly #inputs: readonly ToolInput[];
  readonly #inputByName = new Map<string, ToolInput>();
  /** Compiled on first use, because compiling the schemas of hundreds of tools takes seconds. */
  #validator?: ValidateFunction;

  constructor(inputs: readonly ToolInput[]) {
    this.#inputs = inputs;
    // If inputs share a wire name, the first input gets it. An argument name takes precedence over any wire name.
    for (const input of inputs.toReversed()) if (input.wireName) this.#inputByName.set(input.wireName, input);
    for (const input of inputs) this.#inputByName.set(input.name, input);
  }

  /** Accepts `alias` as another name for `input`, unless that name is already in use. */
  addAlias(alias: string, input: ToolInput): void {
    if (!this.#inputByName.has(alias)) this.#inputByName.set(alias, input);
  }

  /** Resolves aliases in `rawArguments`, coerces the values and removes nulls. Throws for an unknown argument. */
  normalizeArguments(rawArguments: JsonObject): JsonObject {
    const args: JsonObject = {};
    for (const key of Object.keys(rawArguments)) {
      const input = this.#inputByName.get(key);
      if (!input) throw this.#createUnknownArgumentError(key);
      const value = rawArguments[key];
      if (value === null || value === undefined) continue;
      if (Object.hasOwn(args, input.name)) throw createDuplicateArgumentError(input.name);
      args[input.name] = coerceValue(value, input.schema, input.name);
    }
    return args;
  }

  /** Validates `args`, which must be a result of `normalizeArguments`. */
  validateArguments(args: JsonObject): void {
    this.#validator ??= compileSchema({
      type: "object",
      properties: Object.fromEntries(this.#inputs.map(({ name, schema }) => [name, schema])),
      required: this.#inputs.filter((input) => input.required).map(({ name }) => name),
    });
    if (!this.#validator(toDoublePrecision(args))) {
      throw new CallError("invalidArgument", formatArgumentError(selectBestSchemaError(this.#validator.errors ?? [])));
    }
  }

  parseArguments(rawArguments: JsonObject): JsonObject {
    const args = this.normalizeArguments(rawArguments);
    this.validateArguments(args);
    return args;
  }

  #createUnknownArgumentError(key: string): CallError {
    const argumentNames = this.#inputs.map(({ name }) => name);
    const hint = formatSuggestion(key, argumentNames) || " This tool has no arguments.";
    return new CallError("unknownArgument", `Unknown argument "${truncateText(key, 100)}".${hint}`);
  }
}

/** Replaces each `LosslessNumber` in `value` with a double, for Ajv. The request still uses the exact original. */
function toDoublePrecision(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof LosslessNumber) return Number(value.value);
  if (Array.isArray(value)) return value.map(toDoublePrecision);
  const entries = Object.entries(value);
  if (entries.every(([, propertyValue]) => typeof propertyValue !== "object")) return value;
  return Object.fromEntries(entries.map(([name, propertyValue]) => [name, toDoublePrecision(propertyValue)]));
}

function formatArgumentError(error: ErrorObject): string {
  const formatPath = (...childKeys: string[]): string =>
    truncateText([...getSchemaErrorPath(error), ...childKeys].join("."), 200);
  if (error.keyword === "required") return `The argument "${formatPath(error.params.missingProperty)}" is required.`;
  if (error.keyword !== "additionalProperties") return `The argument "${formatPath()}" ${formatSchemaError(error)}`;
  const unknownName = String(error.params.additionalProperty);
  const validNames = toArgumentNames(Object.keys(error.parentSchema?.properties ?? {}));
  return `Unknown argument "${formatPath(unknownName)}".${formatSuggestion(unknownName, validNames)}`;
}
