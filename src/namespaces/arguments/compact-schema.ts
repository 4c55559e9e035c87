/**
 * Shortens an input schema for `tools/list`, which a model receives in full with every prompt. Every argument keeps its
 * name, type, enum and default. `ArgumentParser` still enforces the keywords that are omitted here.
 */
import type { JsonSchema } from "../../core/json/schema.ts";
import { splitWords } from "../../core/text/words.ts";
import type { ToolDefinition } from "../../core/tool.ts";
import { CURSOR_INPUT, FIELDS_INPUT, ROWS_INPUT } from "./input-schema.ts";

const BUILT_IN_ARGUMENT_NAMES = new Set([ROWS_INPUT, CURSOR_INPUT, FIELDS_INPUT].map(({ name }) => name));

/** The words that tell a model nothing about any argument. */
const FILLER_WORDS = "the a an of to by for with its s this these exact match bound filter";
/** The words that a word in an argument's name makes redundant. */
const IMPLIED_WORDS_BY_NAME_WORD = new Map([
  ["id", "or iri"],
  ["page", "number on"],
  ["items", "rows"],
  ["order", "sorts"],
  ["gte", "at least"],
  ["lte", "at most"],
  ["gt", "more than"],
  ["lt", "less than"],
  ["exists", "true keeps rows where it is set false those null that have any none"],
]);
/** A date bound includes its day, unless it is the `strictly` variant. That is evident only if both variants exist. */
const DATE_BOUND_WORDS = "on at or day time";
/** Words are compared by this many letters, so that a singular matches its plural. */
const STEM_LENGTH = 7;
/** Descriptions longer than this are kept as they are. */
const MAX_COMPACTED_DESCRIPTION_LENGTH = 100;
/** Splits after the end of a sentence or of a clause. */
const CLAUSE_BOUNDARY_PATTERN = /(?<=[.,:]) /;

/**
 * Returns the input schema of `tool` without repeated text. The descriptions of `_rows`, `_cursor` and `_fields` are
 * kept only if `describesBuiltInArguments`, because one tool in a list is enough to explain them.
 */
export function compactInputSchema(tool: ToolDefinition, describesBuiltInArguments: boolean): JsonSchema {
  const { properties = {}, additionalProperties: _, ...otherKeywords } = tool.inputSchema;
  let previous = { firstWord: "", description: "" };
  const entries = Object.entries(properties).map(([name, { description, ...schema }]): [string, JsonSchema] => {
    if (BUILT_IN_ARGUMENT_NAMES.has(name)) {
      const { type, items } = schema;
      const typeOnlySchema = { type, items: items && { type: items.type } };
      return [name, describesBuiltInArguments ? { ...typeOnlySchema, description } : typeOnlySchema];
    }
    if (schema.minimum === schema.default) schema.minimum = undefined;
    if (!description || description.length > MAX_COMPACTED_DESCRIPTION_LENGTH)
      return [name, { ...schema, description }];
    const remainingText = removeRedundantClauses(description, collectRedundantStems(tool, name, schema));
    // The variants of one filter, such as `amount_gte` and `amount_lte`, need a shared remark only once.
    const firstWord = name.split("_", 1)[0] as string;
    const isRepeated = firstWord === previous.firstWord && remainingText === previous.description;
    previous = { firstWord, description: remainingText };
    return [name, remainingText === "" || isRepeated ? schema : { ...schema, description: remainingText }];
  });
  return { ...otherKeywords, properties: Object.fromEntries(entries) };
}

/** Returns the stems of the words that the tool's name, and the argument's `name` and `schema`, already convey. */
function collectRedundantStems(tool: ToolDefinition, name: string, schema: JsonSchema): Set<string> {
  const hasStrictVariant =
    name.replace(/_(strictly_)?(after|before)$/, "_strictly_$2") in (tool.inputSchema.properties ?? {});
  const impliedTexts = [
    FILLER_WORDS,
    tool.name,
    name,
    ...splitWords(name).map((word) => IMPLIED_WORDS_BY_NAME_WORD.get(word) ?? ""),
    schema.type === "array" ? "any" : "",
    /_(after|before)$/.test(name) && hasStrictVariant ? DATE_BOUND_WORDS : "",
  ];
  return new Set(toStems(impliedTexts.join(" ")));
}

/** Removes the clauses at the start of `description` that consist only of `redundantStems`. */
function removeRedundantClauses(description: string, redundantStems: Set<string>): string {
  const clauses = description.split(CLAUSE_BOUNDARY_PATTERN);
  const firstInformativeIndex = clauses.findIndex(
    (clause) => /[^\w .,:'-]/.test(clause) || toStems(clause).some((stem) => !redundantStems.has(stem)),
  );
  return firstInformativeIndex < 0 ? "" : clauses.slice(firstInformativeIndex).join(" ");
}

function toStems(text: string): string[] {
  return splitWords(text).map((word) => word.slice(0, STEM_LENGTH));
}
