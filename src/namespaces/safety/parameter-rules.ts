/** The rules that decide whether one parameter indicates a side effect. See side-effects.ts. */
import { getSchemaTypes } from "../../core/json/schema.ts";
import { normalizeName, splitWords, toSingular } from "../../core/text/words.ts";
import type { OperationParameter } from "../../openapi/model.ts";
import { hasPlaceholders, isPluralNoun, type PathSegment } from "../path-segments.ts";
import { AMBIGUOUS_WRITE_VERBS, READ_VERBS, RECORD_NOUNS, WRITE_VERBS } from "./verb-lists.ts";

interface ParameterRule {
  name: string;
  /** Completes the clause `its parameter "name" …` in the withheld reason. */
  explanation: string;
  /** `segments` is the path of the parameter's operation. */
  matches(parameter: OperationParameter, segments: PathSegment[]): boolean;
}

const ACTION_NAME_PATTERN = /^(action|command|cmd|operation|op|verb|do|method|function)(name)?$/;
const FILTER_DESCRIPTION_PATTERN = /\b(filter\w*|only|includes?|excludes?|match\w*|search\w*)\b/i;
/** Matches any form of "perform", "execute" or "carry out". */
const EXECUTION_DESCRIPTION_PATTERN = /\b(perform|execut|carr(y|ied) out)/i;
/** Matches "the action to perform" or "to be applied", but not "the action that was performed". */
const REQUESTED_ACTION_DESCRIPTION_PATTERN = /\bto (be )?(perform|execut|run|take|appl)/i;

/** A parameter that ends in one of these selects records, even if its values are verbs: `type=RENEW`. */
const CATEGORY_NAME_PATTERN = /(type|status|state|category|kind|event)$/;
/** Matches what a flag adds to the response or removes from it: `sendInitialEvents`, `removeDuplicates`. */
const RESPONSE_CONTENT_PATTERN =
  /^(initial|totals?|count|headers?|metadata|fields|nulls?|empty|raw|duplicates|html|whitespace)$/;

/** Every rule indicates a side effect. The first rule that matches supplies the explanation. */
export const PARAMETER_RULES: readonly ParameterRule[] = [
  {
    // `/invoices/{id}/{action}`, `?do=delete`
    name: "actionSelector",
    explanation: "selects an action",
    matches: isActionSelector,
  },
  {
    // The paths `/invoices/{id}?delete=1` and `/index.php?x=delete`.
    name: "constantAction",
    explanation: "always requests an action",
    matches: ({ name, required, schema }) => {
      if (!required || schema.enum?.length !== 1) return false;
      const nameVerb = getFirstWord(name);
      return (
        WRITE_VERBS.has(nameVerb) ||
        AMBIGUOUS_WRITE_VERBS.has(nameVerb) ||
        WRITE_VERBS.has(getFirstWord(schema.enum[0]))
      );
    },
  },
  {
    // `preventSendBy`, `dryRun`. A flag that suppresses a side effect shows that the side effect is the default.
    name: "suppressionFlag",
    explanation: "disables a side effect",
    matches: (parameter) => {
      if (!isBooleanFlag(parameter)) return false;
      const [firstWord = "", secondWord = ""] = splitWords(parameter.name);
      const negatesVerb = /^(prevent|suppress|skip|no|dont|without)$/.test(firstWord) && WRITE_VERBS.has(secondWord);
      return negatesVerb || firstWord + secondWord === "dryrun";
    },
  },
  {
    // `markAsRead`
    name: "markFlag",
    explanation: "enables a side effect",
    matches: (parameter) => isBooleanFlag(parameter) && /^mark ./.test(splitWords(parameter.name).join(" ")),
  },
  {
    // `deleteAfterRead`, `createIfMissing`
    name: "writeFlag",
    explanation: "enables a side effect",
    matches: (parameter) => isVerbFlag(parameter, /^(delete|purge|remove|create|consume|acknowledge)$/),
  },
  {
    // `send_receipt` on one record. On a collection, such a flag filters by the field of that name.
    name: "recordWriteFlag",
    explanation: "enables a side effect",
    matches: (parameter, segments) =>
      isVerbFlag(parameter, /^(send|resend|notify|update|reset|regenerate|save|set|commit|finalize|enshrine)$/) &&
      !isCollectionPath(segments),
  },
];

/** Returns the first rule that matches `parameter`, of the operation whose path is `segments`. */
export function findParameterRule(parameter: OperationParameter, segments: PathSegment[]): ParameterRule | undefined {
  return PARAMETER_RULES.find((rule) => rule.matches(parameter, segments));
}

/** Whether the value of `parameter` selects what the operation does, and may select a write. */
function isActionSelector(parameter: OperationParameter, segments: PathSegment[]): boolean {
  const { name, schema, required, description = "" } = parameter;
  const normalizedName = normalizeName(name);
  const isInPath = parameter.in === "path";
  const hasActionName = ACTION_NAME_PATTERN.test(normalizedName);
  if (CATEGORY_NAME_PATTERN.test(normalizedName) && !/^(action|operation|command)/.test(normalizedName)) return false;
  if (!hasActionName && !(schema.enum && (isInPath || /^(mode|task)$/i.test(name)))) return false;

  const enumVerbs = schema.enum?.map(getFirstWord);
  const isDescribedAsFilter = FILTER_DESCRIPTION_PATTERN.test(description);
  const isCollection = isCollectionPath(segments);
  if (EXECUTION_DESCRIPTION_PATTERN.test(description) && !isDescribedAsFilter && !isCollection) {
    return !enumVerbs?.every((verb) => READ_VERBS.has(verb));
  }
  if (isInPath) {
    // In `/operations/{operation}` the parameter is the key of a record.
    const collectionNoun = segments.find(({ placeholders }) => placeholders[0] === name)?.words.at(-1) ?? "";
    if (toSingular(collectionNoun) === normalizedName) return false;
  } else {
    // In `/audit-logs?action=delete` the parameter is a filter.
    const isImplicitFilter = !required && isCollection && !REQUESTED_ACTION_DESCRIPTION_PATTERN.test(description);
    if (isDescribedAsFilter || isImplicitFilter) return false;
  }
  if (enumVerbs) {
    return enumVerbs.some((verb) => WRITE_VERBS.has(verb) || (hasActionName && AMBIGUOUS_WRITE_VERBS.has(verb)));
  }
  // An optional `method` without an enum is usually a domain field, such as a payment method.
  return required || normalizedName !== "method";
}

export function isCollectionPath(segments: PathSegment[]): boolean {
  const lastSegment = segments.at(-1);
  if (!lastSegment || hasPlaceholders(lastSegment)) return false;
  return isPluralNoun(lastSegment.words) || RECORD_NOUNS.has(lastSegment.words.at(-1) ?? "");
}

function isBooleanFlag({ in: location, schema }: OperationParameter): boolean {
  return location !== "path" && getSchemaTypes(schema).includes("boolean");
}

/** Whether `parameter` is a flag whose first word matches `verbPattern`, and that is not described as a filter. */
function isVerbFlag(parameter: OperationParameter, verbPattern: RegExp): boolean {
  return (
    isBooleanFlag(parameter) &&
    verbPattern.test(getFirstWord(parameter.name)) &&
    !(
      /^(send|remove)$/.test(getFirstWord(parameter.name)) &&
      RESPONSE_CONTENT_PATTERN.test(splitWords(parameter.name)[1] ?? "")
    ) &&
    !FILTER_DESCRIPTION_PATTERN.test(parameter.description ?? "")
  );
}

function getFirstWord(value: unknown): string {
  return splitWords(String(value))[0] ?? "";
}
