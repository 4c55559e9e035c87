/** Detects the time filters with which a list that has no pagination parameter can be read in parts. */
import { splitWords } from "../../core/text/words.ts";
import type { OperationParameter } from "../../openapi/model.ts";
import { isNumericParameter, isTimeParameter } from "./parameters.ts";

export interface TimeBoundParameter {
  name: string;
  /** An upper bound continues a list in descending order, and a lower bound one in ascending order. */
  bound: "upper" | "lower";
  /** The parameter takes a Unix time, a date without a time, or a time as the rows have it. */
  valueFormat: "unixTime" | "date" | "text";
  /** The lowercase words of the name and the description, which may name the row field that is compared. */
  words: string[];
}

const UPPER_BOUND_WORD_PATTERN = /^(before|until|till|to|end|max|lte?|older|latest)$/;
const LOWER_BOUND_WORD_PATTERN = /^(after|since|from|start|min|gte?|newer|oldest)$/;
/** Words that make a parameter a time filter even if its schema and description do not. */
const TIME_WORD_PATTERN = /^(before|after|until|since|older|newer|date|time|timestamp|ts|created|updated|at)$/;

/** Returns the query parameters among `parameters` that bound a time from above or below. */
export function detectTimeBoundParameters(parameters: readonly OperationParameter[]): TimeBoundParameter[] {
  return parameters.flatMap((parameter): TimeBoundParameter[] => {
    const { name, schema, description = "" } = parameter;
    if (parameter.in !== "query" || schema.enum || schema.type === "boolean") return [];
    const nameWords = splitWords(name).map((word) => word.toLowerCase());
    const hasWord = (pattern: RegExp): boolean => nameWords.some((word) => pattern.test(word));
    const bound = hasWord(UPPER_BOUND_WORD_PATTERN) ? "upper" : hasWord(LOWER_BOUND_WORD_PATTERN) ? "lower" : undefined;
    if (!bound || !(isTimeParameter(parameter) || hasWord(TIME_WORD_PATTERN))) return [];
    const valueFormat = isNumericParameter(parameter) ? "unixTime" : schema.format === "date" ? "date" : "text";
    const descriptionWords = splitWords(description.slice(0, 200)).map((word) => word.toLowerCase());
    return [{ name, bound, valueFormat, words: [...nameWords, ...descriptionWords] }];
  });
}
