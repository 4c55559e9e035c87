/** The rules that decide whether a parameter's default omits rows, and how to request those rows. */
import { isSameNoun } from "../../core/text/words.ts";
import { decideDateBound, getDateBound } from "./date-bounds.ts";
import { type FilterFeatures, findMentionedValues, isDescribedAsUnrestricted } from "./filter-features.ts";
import { decideExclusionFlag, decideInclusionFlag, decideStateFlag, getFlagDefault } from "./flags.ts";
import type { FilterBypass, FilterDecision } from "./model.ts";
import {
  CATEGORY_NAME_PATTERN,
  DELETED_OR_TEST_PATTERN,
  FILTER_TEXT_PATTERN,
  INCLUSION_NAME_PATTERN,
  isDeletedValue,
  isGranularityValue,
  isWildcardValue,
  MODE_VALUE_PATTERN,
  PERIOD_NAME_PATTERN,
  PRESENTATION_NAME_PATTERN,
  PRESENTATION_TEXT_PATTERN,
  PRESENTATION_VALUE_PATTERN,
  RESTRICTION_PATTERN,
  ROW_STATE_PATTERN,
  toPhrase,
} from "./vocabulary.ts";

interface DefaultFilterRule {
  name: string;
  /** Returns `false` if the default omits no rows, and `undefined` if the rule does not apply. */
  decide(features: FilterFeatures): FilterDecision | false | undefined;
}

/** Matches a declared default that restricts nothing: an empty value, a match-all pattern or a very large bound. */
const UNRESTRICTED_VALUE_PATTERN = /^(|none|null|0|-1|%|\.\*|\*:\*|\{}|\[]|\[object Object]|9{6,}|2147483647)$/i;
/** Names of parameters that select one of several ledgers or locations. */
const SCOPE_NAME_PATTERN = /\b(account|ledger|book|entity|subsidiary|location|warehouse|store)( id| code)?$/;
/** Names of bounds on an amount. An amount can be negative, so even a default of 0 omits rows. */
const AMOUNT_BOUND_NAME_PATTERN =
  /^(min|max)(imum)? (amount|total|balance)$|^(amount|total|balance) (min|max|from|to|gte?|lte?)$/;

/** Names such as `audit_type`, in which a word for presentation may instead be the noun of a category. */
const QUALIFIED_CATEGORY_NAME_PATTERN = /^(audit|page|limit|field|version|detail) (type|kind|category|stage)$/;
/** The last word of a name such as `test_type` or `test_passed`, whose subject is an attribute of ordinary rows. */
const ATTRIBUTE_WORD_PATTERN = /\b(status|state|stage|type|kind|category|result|level|group|method|\w{3,}ed)$/;

/** The first rule that applies to a parameter decides. */
export const DEFAULT_FILTER_RULES: readonly DefaultFilterRule[] = [
  { name: "qualifiedCategory", decide: decideQualifiedCategory },
  { name: "presentation", decide: (features) => (isPresentationParameter(features) ? false : undefined) },
  { name: "deletedOrTestData", decide: decideDeletedOrTestFilter },
  { name: "inclusionFlag", decide: (features) => (features.isBoolean ? decideInclusionFlag(features) : undefined) },
  { name: "exclusionFlag", decide: (features) => (features.isBoolean ? decideExclusionFlag(features) : undefined) },
  { name: "stateFlag", decide: (features) => (features.isBoolean ? decideStateFlag(features) : undefined) },
  {
    name: "dateBound",
    decide: (features) => {
      const bound = getDateBound(features);
      return bound && decideDateBound(features, bound);
    },
  },
  { name: "inclusionList", decide: decideInclusionList },
  { name: "undocumentedDefault", decide: decideUndocumentedDefault },
  { name: "ambiguousDefault", decide: decideAmbiguousDefault },
  { name: "unrestrictedDefault", decide: (features) => (isUnrestrictedDefault(features) ? false : undefined) },
  { name: "wildcardValue", decide: decideWildcard },
  { name: "period", decide: decidePeriod },
  { name: "enumValues", decide: decideEnum },
  { name: "freeFormValue", decide: decideFreeFormValue },
];

function isPresentationParameter({ phrase, text, enumValues, defaultText }: FilterFeatures): boolean {
  const isDescribedAsFilter = FILTER_TEXT_PATTERN.test(text);
  const isStatus = /\b(status|state)$/.test(phrase);
  const isCategoryFilter = isStatus || (isDescribedAsFilter && CATEGORY_NAME_PATTERN.test(phrase));
  if (!isCategoryFilter && enumValues.some((value) => PRESENTATION_VALUE_PATTERN.test(String(value)))) return true;
  if (enumValues.length > 1 && enumValues.every((value) => MODE_VALUE_PATTERN.test(String(value)))) return true;
  if (/^(the |which )?(field|column|attribute)s? to (filter|search)/i.test(text)) return true;
  // Without `asc` or `desc`, an enum of directions is that of a payment, such as `in` and `out`.
  if (phrase === "direction" && enumValues.length > 0) return /\b(sort|order)/i.test(text);
  // These names denote a filter on some APIs.
  if (/\b(currency|lang|language|locale)( code)?$/.test(phrase))
    return !isDescribedAsFilter && !/\bonly\b/i.test(defaultText) && !enumValues.some(isWildcardValue);
  if (isStatus || ROW_STATE_PATTERN.test(phrase)) return false;
  if (PRESENTATION_NAME_PATTERN.test(phrase)) return true;
  const [firstSentence = ""] = text.split(". ");
  return !isDescribedAsFilter && PRESENTATION_TEXT_PATTERN.test(firstSentence);
}

function decideQualifiedCategory(features: FilterFeatures): FilterDecision | undefined {
  if (!QUALIFIED_CATEGORY_NAME_PATTERN.test(features.phrase) || features.declaredDefault === undefined)
    return undefined;
  if (isPresentationParameter({ ...features, phrase: "type" }) || isUnrestrictedDefault(features)) return undefined;
  const decision = decideWildcard(features) ?? decideEnum(features) ?? decideFreeFormValue(features);
  return decision ? { ...decision, requiresField: true } : undefined;
}

/** Decides on a default such as `none`, which is either the absence of a filter or a value that rows have. */
function decideAmbiguousDefault(features: FilterFeatures): FilterDecision | undefined {
  const { declaredDefault, enumValues } = features;
  if (enumValues.length > 0 || !/^(none|null)$/i.test(String(declaredDefault)) || !hasFilterEvidence(features))
    return undefined;
  return { ...(decideWildcard(features) ?? { bypass: { kind: "unavailable" } }), requiresField: true };
}

function decideDeletedOrTestFilter(features: FilterFeatures): FilterDecision | false | undefined {
  const { phrase, isBoolean, defaultText, declaredDefault, enumValues } = features;
  if (!DELETED_OR_TEST_PATTERN.test(phrase) || ROW_STATE_PATTERN.test(phrase)) return undefined;
  const keepDecision: FilterDecision = { bypass: { kind: "keep" } };
  const isDeletionFilter = phrase.split(" ").some(isDeletedValue);
  const attributeWord = ATTRIBUTE_WORD_PATTERN.exec(phrase)?.[0];
  if (attributeWord && !isDeletionFilter && !DELETED_OR_TEST_PATTERN.test(attributeWord)) return undefined;
  if (!isBoolean) {
    const hasOmittingDefault = /^(exclude[d]?|without|hide|false|no|0|active|not\w*)$/i.test(String(declaredDefault));
    if (RESTRICTION_PATTERN.test(defaultText) || hasOmittingDefault) return keepDecision;
    return isDeletionFilter || (declaredDefault === undefined && enumValues.length === 0) ? false : undefined;
  }
  const inclusionDecision = decideInclusionFlag({
    ...features,
    phrase: phrase.replace(DELETED_OR_TEST_PATTERN, "hidden"),
  });
  if (inclusionDecision !== undefined) return inclusionDecision && keepDecision;
  const flagDefault = getFlagDefault(features);
  if (/\b(exclude|hide|without)\b/.test(phrase)) return flagDefault === true && keepDecision;
  // An API that can list deleted records on request omits them otherwise, unless it states the opposite.
  const isOmissionImplied = isDeletionFilter && flagDefault !== true && !isDescribedAsUnrestricted(features);
  return (isOmissionImplied || flagDefault === /\bonly\b/.test(phrase)) && keepDecision;
}

/** Decides on a parameter such as `include`, whose values are expansions or, as in `include=archived`, kinds of row. */
function decideInclusionList(features: FilterFeatures): FilterDecision | false | undefined {
  const { phrase, enumValues, isArray, declaredDefault, wildcard } = features;
  if (!INCLUSION_NAME_PATTERN.test(phrase) || CATEGORY_NAME_PATTERN.test(phrase)) return undefined;
  const defaultValues: unknown[] = [declaredDefault ?? []].flat();
  const states = enumValues.filter((value) => ROW_STATE_PATTERN.exec(toPhrase(value))?.[0] === toPhrase(value));
  // With a state as the default, as in `show=open`, a value replaces the default rows and does not add to them.
  if (!isArray && states.includes(declaredDefault)) return undefined;
  if (states.length === 0) return ROW_STATE_PATTERN.test(phrase) ? undefined : false;
  if (states.every((state) => defaultValues.includes(state)) || defaultValues.some(isWildcardValue)) return false;
  if (isArray) return { bypass: { kind: "value", value: [...new Set([...defaultValues, ...states])] } };
  return wildcard === undefined && states.length === 1 ? { bypass: { kind: "value", value: states[0] } } : undefined;
}

/** An enum needs a value such as `all` mainly when the default is narrower, and sending that value is harmless. */
function decideUndocumentedDefault(features: FilterFeatures): FilterDecision | false | undefined {
  const { declaredDefault, defaultText, enumValues, phrase } = features;
  if (declaredDefault !== undefined || defaultText) return undefined;
  const isCategory = CATEGORY_NAME_PATTERN.test(phrase) || ROW_STATE_PATTERN.test(phrase);
  const decision = isCategory && enumValues.length > 0 && decideWildcard(features);
  return decision ? { ...decision, isSpeculative: true } : false;
}

function isUnrestrictedDefault(features: FilterFeatures): boolean {
  const { declaredDefault, enumValues, text } = features;
  if (declaredDefault === undefined) return isDescribedAsUnrestricted(features);
  const defaultValues = String(declaredDefault).split(",");
  if (defaultValues.some(isWildcardValue)) return true;
  if (enumValues.length > 0)
    return String(declaredDefault) === "" || enumValues.every((value) => defaultValues.includes(`${value}`));
  const quotedValues = text.match(/(?<=`)\w+(?=`)/g) ?? [];
  if (defaultValues.length > 1 && quotedValues.length > 0)
    return quotedValues.every((value) => defaultValues.includes(value));
  if (/^0(\.0+)?$/.test(String(declaredDefault)) && AMOUNT_BOUND_NAME_PATTERN.test(features.phrase)) return false;
  if (declaredDefault === 0) return !CATEGORY_NAME_PATTERN.test(features.phrase);
  return UNRESTRICTED_VALUE_PATTERN.test(String(declaredDefault));
}

function decideWildcard(features: FilterFeatures): FilterDecision | undefined {
  const { wildcard, enumValues, isArray } = features;
  // The wildcard would also return the deleted records.
  if (wildcard === undefined || enumValues.some(isDeletedValue)) return undefined;
  return { bypass: { kind: "value", value: isArray ? [wildcard] : wildcard } };
}

/** Decides on a parameter such as `year` or `days`. Its values are nested or unbounded, so they are no partition. */
function decidePeriod(features: FilterFeatures): FilterDecision | false | undefined {
  const { phrase, text, enumValues, declaredDefault, defaultText } = features;
  if (!PERIOD_NAME_PATTERN.test(phrase) && phrase !== "date") return undefined;
  const isDescribedAsFilter = FILTER_TEXT_PATTERN.test(text);
  const isGranularity = enumValues.length > 0 && enumValues.every(isGranularityValue);
  // Without such wording, `period=month` is the size of a bucket, and `date` is an as-of date.
  if ((isGranularity || phrase === "date") && !isDescribedAsFilter && !RESTRICTION_PATTERN.test(defaultText))
    return false;
  // "If no `year` is specified…" describes the default of another parameter.
  const [, subject = phrase] = /^if no `?(year|quarter|month|week|day)\b/i.exec(defaultText) ?? [];
  return (declaredDefault !== undefined || phrase.includes(subject)) && { bypass: { kind: "unavailable" } };
}

function decideEnum(features: FilterFeatures): FilterDecision | false | undefined {
  const { enumValues, declaredDefault, defaultText, isArray } = features;
  if (enumValues.length === 0) return undefined;
  const isRestricted = RESTRICTION_PATTERN.test(defaultText);
  const mentionedValues = findMentionedValues(defaultText, features);
  if (declaredDefault === undefined && !isRestricted && mentionedValues.length === 0) return false;
  const values = enumValues.filter((value) => !isDeletedValue(value) && !isWildcardValue(value));
  const defaultValues: unknown[] = [declaredDefault ?? []].flat();
  const omitsOnlyDeleted =
    declaredDefault === undefined
      ? mentionedValues.length > 0 && mentionedValues.every(isDeletedValue) && namesOnlyDeletedOrTestData(defaultText)
      : values.every((value) => defaultValues.includes(value));
  if (omitsOnlyDeleted) return { bypass: { kind: "keep" } };
  // `archived=exclude|include|only` selects every row with `include`.
  const inclusiveValue = values.find((value) => /^(include[d]?|with)$/i.test(String(value)));
  if (inclusiveValue) return inclusiveValue !== declaredDefault && { bypass: { kind: "value", value: inclusiveValue } };
  const bypass: FilterBypass = isArray ? { kind: "value", value: values } : { kind: "partition", values };
  const hasStateValues = values.some((value) => ROW_STATE_PATTERN.test(toPhrase(value)));
  // On /subscriptions/{id}/alerts, `subscription_status` identifies the parent and selects no alerts.
  const [firstWord = ""] = features.phrase.split(" ");
  const describesParent = features.declaration.pathNouns?.slice(0, -1).some((noun) => isSameNoun(noun, firstWord));
  return { bypass, requiresField: describesParent || (!hasStateValues && !hasFilterEvidence(features)) };
}

function decideFreeFormValue(features: FilterFeatures): FilterDecision | false {
  const { declaredDefault, defaultText, phrase } = features;
  const bypass: FilterBypass = { kind: "unavailable" };
  if (declaredDefault !== undefined) return { bypass, requiresField: !hasFilterEvidence(features) };
  if (namesOnlyDeletedOrTestData(defaultText) && !ROW_STATE_PATTERN.test(defaultText))
    return { bypass: { kind: "keep" } };
  // The caller's own account is the scope of every list, and not a filter.
  if (/\b(authenticated|current|calling|your)( \w+)? (user|account|organi[sz]ation|tenant|company)/i.test(defaultText))
    return false;
  if (/\b(of|with|for) (the|your) (access token|token|api key|credentials?)\b/i.test(defaultText)) return false;
  const namesOneScope =
    /\bfor the (default|main|primary)\b(?! branch)/i.test(defaultText) ||
    (SCOPE_NAME_PATTERN.test(phrase) && /\bthe (default|main|primary|first)\b/i.test(defaultText));
  const namesValue = /\bdefault(s to| is|:| value)/i.test(defaultText);
  const isFilter =
    RESTRICTION_PATTERN.test(defaultText) || namesOneScope || (namesValue && hasFilterEvidence(features));
  return (isFilter || (CATEGORY_NAME_PATTERN.test(phrase) && ROW_STATE_PATTERN.test(defaultText))) && { bypass };
}

/** Returns whether `text` names deleted records or test data, and no other kind of row in the same enumeration. */
function namesOnlyDeletedOrTestData(text: string): boolean {
  const enumerations = text.match(/\w+ed(?:(?:,|,? and|,? or) \w+ed\b)+/gi) ?? [];
  const participles = enumerations.flatMap((enumeration) => enumeration.match(/\w+ed\b/gi) ?? []);
  return DELETED_OR_TEST_PATTERN.test(text) && participles.every((word) => DELETED_OR_TEST_PATTERN.test(word));
}

function hasFilterEvidence({ phrase, text, defaultText }: FilterFeatures): boolean {
  return (
    CATEGORY_NAME_PATTERN.test(phrase) ||
    /^(filter\b|(q|query|search|where)$)/.test(phrase) ||
    AMOUNT_BOUND_NAME_PATTERN.test(phrase) ||
    FILTER_TEXT_PATTERN.test(text) ||
    RESTRICTION_PATTERN.test(defaultText)
  );
}
