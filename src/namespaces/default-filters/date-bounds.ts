/** Decides on parameters that bound a date, such as `from` and `created[lte]`. */
import { getSchemaTypes } from "../../core/json/schema.ts";
import { type FilterFeatures, findDateWindowSentence } from "./filter-features.ts";
import type { FilterDecision } from "./model.ts";

type Bound = "lower" | "upper";

export const LOWER_BOUND_WORD_PATTERN =
  /\b(from|since|after|start(ing)?|begin(ning)?|min|earliest|oldest|newer|gte?|ge|von)\b/;
export const UPPER_BOUND_WORD_PATTERN =
  /\b(to|until|till|through|before|end(ing)?|max|latest|newest|older|lte?|le|bis)\b/;
export const OPEN_BOUNDS: Record<Bound, string> = { lower: "1900-01-01T00:00:00Z", upper: "2999-12-31T23:59:59Z" };
const DATE_TEXT_PATTERN = /\b(date(time)?|time(stamp)?|today|now|ago|days?|months?|years?|iso ?8601|rfc ?3339)\b/i;
/** Matches a declared default that is relative to the current time, such as `30d` or `now-1M`. */
const RELATIVE_TIME_PATTERN = /^(now|today|yesterday|-?\d+ ?[dhwmy]|P\d+[DWMY])/i;
const CURRENT_TIME_PATTERN = /\b(now|today|current (time|date|day|timestamp)|present)\b/i;
const DURATION_PATTERN =
  /\b(ago|minus|plus|after|before|hours?|days|weeks?|months?|quarter|years?|period|yesterday)\b/i;
const OPEN_DEFAULT_PATTERN =
  /\b(no (\w+ )?(limit|bound|filter\w*|restriction)|not (be )?filtered|unbounded|(beginning|start) of time|epoch|all[- ]time|earliest|oldest|inception|none|null)\b/i;
/** Matches a limit on the length of the range. An API may enforce it by shortening the range without an error. */
const RANGE_LIMIT_PATTERN =
  /\b(max(imum)?|at most|up to|exceed|(no|not|cannot|can't)( \w+)? (more|longer|older|earlier|greater) than|(must|has to) be within)\b[^.]{0,40}?\b(\d+|one|two|three|six|a) (day|week|month|year)s?\b/i;
const DATE_TEMPLATE_PATTERN = /\b(yyyy([-/.]?)mm(\2dd)?|(dd[-/.]mm|mm[-/.]dd)[-/.]yyyy)(?![a-z])/i;

/** Returns which end of a date range the parameter sets, or `undefined` if it is not a date bound. */
export function getDateBound({ declaration, phrase, text, isBoolean, enumValues }: FilterFeatures): Bound | undefined {
  const { format = "", default: declaredDefault } = declaration.schema;
  const words = phrase.replace(/\b(start|end|from|to)(?=date|time)|\b(date|time)(?=start|end|from|to)/, "$& ");
  const hasDateDefault = isIsoDate(declaredDefault) || RELATIVE_TIME_PATTERN.test(String(declaredDefault));
  const isDate = /date|time/.test(format) || DATE_TEXT_PATTERN.test(`${words} ${text}`) || hasDateDefault;
  if (!isDate || isBoolean || enumValues.length > 0 || /\b(id|index|amount|days|months)$/.test(phrase))
    return undefined;
  // The last word decides: `start_at_max` is an upper bound.
  for (const word of words.split(" ").reverse()) {
    if (LOWER_BOUND_WORD_PATTERN.test(word)) return "lower";
    if (UPPER_BOUND_WORD_PATTERN.test(word)) return "upper";
  }
  return undefined;
}

/** Returns how to bypass the default of a date bound, or `false` if it has no default that omits rows. */
export function decideDateBound(features: FilterFeatures, bound: Bound): FilterDecision | false {
  const { declaredDefault, text, phrase, operationText } = features;
  const windowSentence = findDateWindowSentence(features) ?? "";
  const defaultText = String(declaredDefault ?? (features.defaultText || windowSentence));
  if (isOpenDefault(defaultText, bound)) return false;
  // Setting such a bound removes the rows in which the field is null.
  if (/\bif set\b[^.]*\bwithout\b/i.test(text)) return false;
  // The default is the value of another lower bound, which is bypassed on its own.
  if (bound === "lower" && /\b(at|to|as) `\w*(begin|start|from|since)\w*`\.?$/i.test(defaultText)) return false;
  const endsNow =
    bound === "upper" &&
    (defaultText === windowSentence
      ? !/\bnext\b/i.test(defaultText)
      : CURRENT_TIME_PATTERN.test(defaultText) && !DURATION_PATTERN.test(defaultText));
  // No row is created or modified in the future. On a report, the bound is the as-of date of the amounts.
  if (endsNow && /creat|updat|modif|\bas (of|at)\b/i.test(`${phrase} ${text}`) && !/\bdue\b/i.test(text)) return false;
  const hasRangeLimit = RANGE_LIMIT_PATTERN.test(`${text} ${operationText}`);
  if (hasRangeLimit && endsNow) return false;
  const value = hasRangeLimit ? undefined : formatBoundValue(features, OPEN_BOUNDS[bound]);
  if (value === undefined) return !endsNow && { bypass: { kind: "unavailable", bound } };
  return { bypass: { kind: "value", value, bound }, isSpeculative: endsNow };
}

/** Formats `isoTime` as the parameter of `features` expects it. Returns `undefined` if the format is unknown. */
export function formatBoundValue({ declaration, text }: FilterFeatures, isoTime: string): string | number | undefined {
  const { schema, example } = declaration;
  const sample = schema.default ?? example;
  const formatText = `${schema.format ?? ""} ${text}`;
  if (/\b(unix|epoch)/i.test(formatText) || /^\d{10}(\d{3})?$/.test(String(sample))) {
    const isMilliseconds = /\b(milli|ms\b)/i.test(formatText) || String(sample).length === 13;
    // Many APIs treat 0 as an absent value, and reject a negative one.
    return Math.max(1, Date.parse(isoTime) / (isMilliseconds ? 1 : 1000));
  }
  if (getSchemaTypes(schema).some((type) => type === "integer" || type === "number")) return undefined;
  const isoDate = isoTime.slice(0, 10);
  if (schema.format === "date") return isoDate;
  if (schema.format === "date-time") return isoTime;
  if (isIsoDate(sample)) return isoTime.slice(0, String(sample).length).replace("T", String(sample).charAt(10));
  if (/rfc ?3339|ddThh/i.test(text)) return isoTime;
  if (/dd hh:mm:ss/i.test(text)) return isoTime.slice(0, 19).replace("T", " ");
  const template = DATE_TEMPLATE_PATTERN.exec(text)?.[0].toLowerCase();
  const [year = "", month = "", day = ""] = isoDate.split("-");
  if (template) return template.replace("yyyy", year).replace("mm", month).replace("dd", day);
  if (sample !== undefined) return undefined;
  return /time(stamp)?\b/i.test(`${declaration.name} ${text}`) && !/\bdate\b/i.test(text) ? isoTime : isoDate;
}

function isOpenDefault(defaultText: string, bound: Bound): boolean {
  if (defaultText === "" || defaultText === "0") return true;
  const year = Number(/\b(\d{4})-\d\d-\d\d/.exec(defaultText)?.[1]);
  if (year) return bound === "lower" ? year <= 1970 : year >= 2099;
  if (DURATION_PATTERN.test(defaultText) || CURRENT_TIME_PATTERN.test(defaultText)) return false;
  return OPEN_DEFAULT_PATTERN.test(defaultText) || /\b(all|every)\b(?!.*\bsince\b)/i.test(defaultText);
}

function isIsoDate(value: unknown): boolean {
  return /^\d{4}-\d\d-\d\d/.test(String(value));
}
