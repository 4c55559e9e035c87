/** Decides on boolean parameters, such as `includeArchived`, `active_only` and `archived`. */
import { isSameNoun } from "../../core/text/words.ts";
import { type FilterFeatures, isDescribedAsUnrestricted } from "./filter-features.ts";
import type { FilterDecision } from "./model.ts";
import { FILTER_TEXT_PATTERN, INCLUSION_NAME_PATTERN, OMISSION_PATTERN, ROW_STATE_PATTERN } from "./vocabulary.ts";

const EXCLUSION_NAME_PATTERN = /\b(excl(ude[sd]?)?|hide|skip|omit|ignore|without|no|only)\b/;
const INCLUSION_TEXT_PATTERN = /^((whether|\w+( to)? `?true`?) to )?(include|also (include|list|return|show))s?\b/i;
/** The last word of a flag that adds fields to each row. */
const FIELD_NOUN_PATTERN =
  /\b(counts?|totals?|amounts?|balance|dates?|at|info|data|metadata|fields|columns|urls?|links?|reason)$/;
/** The last words of a flag that adds or removes a kind of financial record. */
const RECORD_KIND_PATTERN = /\b(transfers|reversals|adjustments|corrections|credit (notes|memos)|duplicates|old(er)?)$/;
const TRUE_VALUE_PATTERN = /^(true|1|yes|y)$/i;
/** Participles that describe how a row is rendered, and not its state. */
const RENDERING_WORD_PATTERN =
  /\b(nested|related|computed|calculated|derived|detailed|embedded|extended|expanded|aggregated|linked|associated|localized|translated|rendered|signed|included)\b/;

/** Decides on a flag that adds rows when it is true, such as `includeArchived` or `all`. */
export function decideInclusionFlag(features: FilterFeatures): FilterDecision | false | undefined {
  const { phrase, text } = features;
  const isAllFlag =
    /^((include|show|list|get|return) )?all( status(es)?| states| types| users| accounts| years)?$/.test(phrase);
  const isInclusion = INCLUSION_NAME_PATTERN.test(phrase) || INCLUSION_TEXT_PATTERN.test(text);
  if (!isAllFlag && (!isInclusion || EXCLUSION_NAME_PATTERN.test(phrase))) return undefined;
  if (getFlagDefault(features) === true || !(isAllFlag || selectsRows(features))) return false;
  return { bypass: { kind: "value", value: toFlagValue(true, features) } };
}

/** Decides on a flag that removes rows when it is true, such as `hide_closed` or `activeOnly`. */
export function decideExclusionFlag(features: FilterFeatures): FilterDecision | false | undefined {
  if (!EXCLUSION_NAME_PATTERN.test(features.phrase)) return undefined;
  const omitsRows = getFlagDefault(features) === true && (selectsRows(features) || /\bonly\b/.test(features.phrase));
  return omitsRows && { bypass: { kind: "value", value: toFlagValue(false, features) } };
}

/** Decides on a flag that is compared with a property of the row, such as `active` or `is_archived`. */
export function decideStateFlag(features: FilterFeatures): FilterDecision | false {
  const { phrase, text, defaultText } = features;
  const flagDefault = getFlagDefault(features);
  const isState = ROW_STATE_PATTERN.test(phrase);
  if (flagDefault === undefined && !(isState && defaultText && !isDescribedAsUnrestricted(features))) {
    if (defaultText || !isState) return false;
    // Most APIs omit archived rows, as do those that explain how to list the inactive ones.
    const isArchiveFlag = /^(filter |is )*archived$/.test(phrase);
    if (!isArchiveFlag && !/\bfalse\W* to (list|get|return|see|show)\b/i.test(text)) return false;
    return { bypass: { kind: "partition", values: [null, toFlagValue(isArchiveFlag, features)] }, isSpeculative: true };
  }
  const isOneSidedFilter = /\btrue\b[^.]*\bonly\b|\bwhether or not to filter\b/i.test(text) && !/\bfalse\b/i.test(text);
  const mayRestrict = defaultText !== "" && !/\bfalse\b/i.test(defaultText) && !isDescribedAsUnrestricted(features);
  if (flagDefault === false && isOneSidedFilter && !isState && !mayRestrict) return false;
  const values = [flagDefault ?? true, !(flagDefault ?? true)].map((value) => toFlagValue(value, features));
  const isFilter = isState || ROW_STATE_PATTERN.test(defaultText) || (flagDefault && FILTER_TEXT_PATTERN.test(text));
  return { bypass: { kind: "partition", values }, requiresField: !isFilter };
}

/** Returns whether the subject of an inclusion or exclusion flag is a kind of row, and not a part of each row. */
function selectsRows({ phrase, text, declaration }: FilterFeatures): boolean {
  const rowNoun = declaration.pathNouns?.at(-1);
  if (FIELD_NOUN_PATTERN.test(phrase)) return false;
  if (ROW_STATE_PATTERN.test(phrase) || RECORD_KIND_PATTERN.test(phrase)) return true;
  if (RENDERING_WORD_PATTERN.test(phrase)) return false;
  const lastWord = phrase.split(" ").at(-1) ?? "";
  if (/\w{3}ed$/.test(lastWord) || (rowNoun && isSameNoun(lastWord.replace(/^sub/, ""), rowNoun))) return true;
  const describesRows =
    /\b(also (list|return)s?|leaves? out|(in|from) the list|from the results?)\b/i.test(text) ||
    OMISSION_PATTERN.test(text);
  if (describesRows && !/\b(each|every|fields?|embed\w*|nested|details?|objects?|its|their)\b/i.test(text)) return true;
  // "Include the invoices of subsidiaries", but not "Include the lines of each invoice".
  const [, ...objectWords] =
    /\b(?:include|exclude|return|list|show|hide)s? (?:the )?(\w+)(?: (\w+))?/i.exec(text) ?? [];
  return objectWords.some((word) => word?.endsWith("s") && isSameNoun(word, rowNoun ?? ""));
}

/** Returns the declared or described default of a flag. */
export function getFlagDefault({ declaredDefault, defaultText }: FilterFeatures): boolean | undefined {
  const describedDefault =
    /\bdefaults?(?: to| is| value is| value:|:| ?=) ?[`'"]?(true|false)|(true|false)\W* (?:\(default|by default)/i
      .exec(defaultText)
      ?.slice(1)
      .find(Boolean);
  const value = declaredDefault ?? describedDefault;
  return value === undefined ? undefined : TRUE_VALUE_PATTERN.test(String(value));
}

/** Returns `value` as the parameter spells it: a member of its enum, a number, or a boolean. */
function toFlagValue(value: boolean, { enumValues, declaration }: FilterFeatures): unknown {
  const enumValue = enumValues.find((candidate) => TRUE_VALUE_PATTERN.test(String(candidate)) === value);
  return enumValue ?? (declaration.schema.type === "integer" ? Number(value) : value);
}
