/** Reduces a parameter's declaration to the features that the rules test. */
import { getSchemaTypes, type JsonSchema } from "../../core/json/schema.ts";
import { shortenDescription } from "../short-description.ts";
import type { FilterDeclaration } from "./model.ts";
import {
  CATEGORY_NAME_PATTERN,
  DEFAULT_SENTENCE_PATTERN,
  isDeletedValue,
  isWildcardValue,
  NO_RESTRICTION_PATTERN,
  OMISSION_PATTERN,
  RESTRICTION_PATTERN,
  ROW_STATE_PATTERN,
  toPhrase,
} from "./vocabulary.ts";

export interface FilterFeatures {
  declaration: FilterDeclaration;
  /** The words of the name, such as `include archived`. */
  phrase: string;
  /** The parameter's description, without markup. */
  text: string;
  /** The operation's summary and description, without markup. */
  operationText: string;
  isBoolean: boolean;
  isArray: boolean;
  enumValues: unknown[];
  /** The value that matches every row, from the enum or from the description. */
  wildcard?: unknown;
  declaredDefault?: unknown;
  /** The sentences of either text that describe a request without this parameter. */
  defaultText: string;
}

const MAX_TEXT_CHARS = 2000;
/** Matches a wildcard that a description offers as a value: `"all"`, `status=any`, "open, closed or all." */
const DESCRIBED_WILDCARD_PATTERN =
  /[`'"=](all|any|\*)(?![\w-]| \w+[`'"])|(?:\b(?:or|and|use|pass|to)|[,|]) (all|any)(?=[.,;)]|$| (?:to|for) )/i;
/** Matches an operation's statement of the rows that it returns, such as "Lists all open alerts". */
const LISTED_STATE_PATTERN =
  /^(?:this \w+ )?(?:lists?|returns?|retrieves?|gets?|fetch|fetches) (?:a list of )?(?:(?:all|only|the|your|currently) )*([\w-]+) (?!and\b|or\b)/i;
/** Matches a statement of when a parameter is needed, such as "Required unless `id` is set". */
const USAGE_PATTERN = /\b(required|ignored) (if|when|unless)\b|\bonly (used|applies|valid|available|relevant)\b/i;
/** Matches a default of how a given value is interpreted, such as its time zone or the fields that it is searched in. */
const INTERPRETATION_PATTERN =
  /\b(time( part| of day)? defaults to \d\d:|(time ?zone|offset) defaults|(no|default|without a) (time ?zone|offset|operator)|case[- ](in)?sensitive|(is|are) searched)/i;
/** Matches a condition under which a request with the parameter omits rows, such as "Rows without a date are excluded". */
const CONDITION_PATTERN = /\b(if|when|with|without|no|null)\b/i;
const DATE_WINDOW_PATTERN =
  /\b(last|past|previous|next|recent|current|this) (\w+ )?(hour|day|week|month|quarter|year|period)s?\b|\b(month|quarter|year)[- ]to[- ]date\b|\b\d+ (day|week|month)s of\b/i;

export function extractFilterFeatures(declaration: FilterDeclaration): FilterFeatures {
  const { name, schema } = declaration;
  const text = shortenDescription(declaration.description ?? schema.description ?? "", MAX_TEXT_CHARS);
  const types = getSchemaTypes(schema);
  const enumValues = [...new Set(getEnumValues(schema))];
  const [, quotedWildcard, listedWildcard] = (enumValues.length === 0 && DESCRIBED_WILDCARD_PATTERN.exec(text)) || [];
  const hasBooleanValues =
    enumValues.length === 2 && enumValues.every((value) => /^(true|false|0|1|yes|no|y|n)$/i.test(`${value}`));
  const features: FilterFeatures = {
    declaration,
    phrase: toPhrase(name).replace(/^(include|exclude)(?=[a-z]{4})/, "$1 "),
    text,
    operationText: shortenDescription(declaration.operationText ?? "", MAX_TEXT_CHARS),
    isBoolean: types.includes("boolean") || hasBooleanValues || isUntypedFlag(declaration, enumValues),
    isArray: types.includes("array"),
    enumValues,
    wildcard: enumValues.find(isWildcardValue) ?? quotedWildcard ?? listedWildcard,
    declaredDefault: schema.default ?? schema.items?.default ?? undefined,
    defaultText: "",
  };
  features.defaultText = [
    ...splitSentences(text).flatMap(extractDefaultClauses),
    ...splitSentences(features.operationText).filter((sentence) => describesFilterDefault(sentence, features)),
  ].join(" ");
  return features;
}

/** Returns the sentence of the operation's text which limits the list to a period, such as "the last 30 days". */
export function findDateWindowSentence({ operationText, phrase }: FilterFeatures): string | undefined {
  // The period refers to the date of a row, and a bound on its modification time would not widen it.
  if (/updat|modif|chang/.test(phrase)) return undefined;
  return splitSentences(operationText).find((sentence) => DATE_WINDOW_PATTERN.test(sentence));
}

/** Returns the members of `features.enumValues` that occur as words in `text`. */
export function findMentionedValues(text: string, { enumValues }: FilterFeatures): unknown[] {
  return enumValues.filter((value) => !isWildcardValue(value) && containsPhrase(text, toPhrase(value)));
}

/** Returns whether `features.defaultText` states that every row is returned. */
export function isDescribedAsUnrestricted(features: FilterFeatures): boolean {
  const { enumValues } = features;
  // "All rows, including drafts" and "all rows, not only open ones" name values without restricting the rows to them.
  const defaultText = features.defaultText.replace(/, (including|not only)( (?!but|except|excluding)[\w`'"-]+)+/gi, "");
  if (RESTRICTION_PATTERN.test(defaultText)) return false;
  // In "Defaults to open; pass all for every row", only the first clause describes the default.
  const defaultClause = defaultText.replace(/[;,(] ?(but )?(use|pass|set|specify|send)\b.*|\bunless\b.*/i, "");
  const mentionedCount = findMentionedValues(defaultClause, features).length;
  if (mentionedCount > 0) return mentionedCount === enumValues.filter((value) => !isWildcardValue(value)).length;
  const describedValue = /\bdefaults?(?: value)?(?: to| is|:) [`'"]?([\w*]+|['"](?!\w))/i.exec(defaultClause)?.[1];
  if (describedValue && /^(none|null|nil|undefined|unset|empty|blank|['"*])$/i.test(describedValue)) return true;
  if (describedValue && ROW_STATE_PATTERN.test(describedValue.toLowerCase())) return false;
  const [, quantifiedWord = ""] = /\ball (\w+)/i.exec(defaultClause) ?? [];
  return NO_RESTRICTION_PATTERN.test(defaultClause) && !ROW_STATE_PATTERN.test(quantifiedWord.toLowerCase());
}

/** Returns the clauses of `sentence`, from a parameter's description, that describe a request without the parameter. */
function extractDefaultClauses(sentence: string): string[] {
  if (USAGE_PATTERN.test(sentence)) return [];
  const markedValue = /([\w-]+)[`'"]? \((?:the )?default\)/i.exec(sentence)?.[1];
  if (markedValue) return [`Defaults to ${markedValue}.`];
  // The text before `otherwise` or `(default: …)` describes a request with the parameter.
  return sentence
    .split(/; |,? (?=otherwise\b|\(defaults?(?::| to| is))/i)
    .filter((clause) => !INTERPRETATION_PATTERN.test(clause) || /\b(ago|last|past)\b/i.test(clause))
    .filter(
      (clause) =>
        DEFAULT_SENTENCE_PATTERN.test(clause) || (OMISSION_PATTERN.test(clause) && !CONDITION_PATTERN.test(clause)),
    );
}

/** Returns whether `sentence`, from the operation's text, describes the default of the parameter of `features`. */
function describesFilterDefault(sentence: string, features: FilterFeatures): boolean {
  const { phrase, isBoolean, enumValues } = features;
  if (/\b(sort(ed)?|order(ed)? by|(a|de)scending|per page)\b/i.test(sentence)) return false;
  const isCategory = CATEGORY_NAME_PATTERN.test(phrase);
  const listedState = LISTED_STATE_PATTERN.exec(sentence)?.[1]?.toLowerCase() ?? "";
  const isStateListed = ROW_STATE_PATTERN.test(listedState);
  const hasDefaultWording = DEFAULT_SENTENCE_PATTERN.test(sentence);
  if (!hasDefaultWording && !isStateListed && !/^only\b/i.test(sentence) && !OMISSION_PATTERN.test(sentence))
    return false;
  if (isBoolean) {
    const state = ROW_STATE_PATTERN.exec(phrase)?.[0];
    return containsPhrase(sentence, phrase) || (state !== undefined && containsPhrase(sentence, state));
  }
  if (
    isCategory &&
    findMentionedValues(hasDefaultWording || !isStateListed ? sentence : listedState, features).length > 0
  )
    return true;
  if (!hasDefaultWording) return false;
  if (enumValues.length === 0 && /\b(status|state)$/.test(phrase) && ROW_STATE_PATTERN.test(sentence.toLowerCase()))
    return true;
  // A name such as `from` or `type` is also an ordinary word, so it counts only if it is marked as a name.
  const { name } = features.declaration;
  const markedNames = [`\`${name}\``, `'${name}'`, `"${name}"`, `${name}=`, `${name} parameter`, `${name} is `];
  return (
    markedNames.some((markedName) => sentence.includes(markedName)) || (/[_[A-Z]/.test(name) && sentence.includes(name))
  );
}

/** Returns whether a parameter that is not declared as a boolean is one by its default, its example or its name. */
function isUntypedFlag({ name, schema, example }: FilterDeclaration, enumValues: unknown[]): boolean {
  if (enumValues.length > 0 || schema.items) return false;
  const subject = /^(?:include|with|show) (\w+)$/.exec(toPhrase(name))?.[1] ?? "";
  const lastWord = toPhrase(name).split(" ").at(-1) ?? "";
  const isFlagName = ROW_STATE_PATTERN.test(lastWord) || isDeletedValue(lastWord) || lastWord === "all";
  const isNumericFlag = isFlagName && /^[01]$/.test(`${schema.default}`);
  return isNumericFlag || ROW_STATE_PATTERN.test(subject) || /^(true|false)$/i.test(String(schema.default ?? example));
}

function getEnumValues({ enum: values, items, anyOf = [] }: JsonSchema): unknown[] {
  return (values ?? (items ? getEnumValues(items) : anyOf.flatMap(getEnumValues))).filter(
    (value) => value !== null && value !== "",
  );
}

function containsPhrase(text: string, phrase: string): boolean {
  const words = ` ${normalizeStateWords(toPhrase(text))} `;
  return phrase !== "" && ["", "s"].some((suffix) => words.includes(` ${normalizeStateWords(phrase)}${suffix} `));
}

/** Removes the inflection of each state in `phrase`, so that `voided` equals `void`, and `cancelled` `canceled`. */
function normalizeStateWords(phrase: string): string {
  return phrase.replace(/\w+/g, (word) => (ROW_STATE_PATTERN.test(word) ? word.replace(/l*ed?$/, "") : word));
}

function splitSentences(text: string): string[] {
  return text.split(/(?<=[.!?])(?<!\b(?:e\.g|i\.e)\.) /);
}
