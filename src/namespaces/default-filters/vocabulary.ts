/** The words by which the rules classify a parameter. Name patterns match lowercase words that are joined by spaces. */
import { splitWords } from "../../core/text/words.ts";

/** Names of parameters that change the order, shape or rendering of rows, and never which rows are returned. */
export const PRESENTATION_NAME_PATTERN = new RegExp(
  [
    "^(sort|order by|orderby|group by|expand|embed|select|fields?)\\b",
    "^(order|per|by|output|alt|count|inlinecount|top|size|max|rows|take|interval|units?|attributes|properties|tz|hl|v)$",
    "\\b(sort|sorting|sort by|ordering|order|direction|dir|reverse|ascending|descending)$",
    "\\b(format|formatted|pretty|encoding|charset|callback|envelope|locale|lang|language|time ?zone|precision)\\b",
    "\\b(fields|columns|expand|expansions?|projection|depth|details?|verbose|verbosity|audit|summary|version)\\b",
    "\\b(limit|page|pagination|max results|timeout|cache|unitdp|decimals|rounding|basis)\\b",
    "\\b(granularity|resolution|aggregation|as (of|at|on)|asof|(response|output|content|media|sort|report) type)\\b",
    "\\b(field|convert( to)?|(amount|date|time|price|rate|match|search|id|value) type|(filter|search|match) mode|operator)$",
    "\\b(display|reporting|presentation|target|base|convert( to)?) currency\\b",
  ].join("|"),
);
/** Descriptions of such parameters. */
export const PRESENTATION_TEXT_PATTERN =
  /\b(as[- ]of|as at|to sort|(sort(ed)?|group(ed)?|aggregated?) by|(fields|columns|attributes|properties|relations) to)\b/i;
/** Enum values that select an order, a format, a level of detail or an accounting basis. */
export const PRESENTATION_VALUE_PATTERN =
  /^(asc|desc|ascending|descending|json|xml|csv|minimal|compact|summary|detailed|accrual|gross)$/i;
/** Enum values that select a level of detail or combine filters, provided that the enum has no other value. */
export const MODE_VALUE_PATTERN = /^(basic|simple|full|extended|and|or)$/i;
/** Names of parameters that select rows by a category. */
export const CATEGORY_NAME_PATTERN =
  /\b(status(es)?|states?|stages?|types?|kinds?|category|categories|visibility|lifecycle|filter)$/;
/** Names of parameters that select a period, other than by a bound. */
export const PERIOD_NAME_PATTERN =
  /^((fiscal|tax|financial|calendar|accounting|billing|reporting|time|date|last|past|n|num|number of|filter|lookback|history|max age|since) )*(fy|years?|quarter|months?|weeks?|days?|hours|period|range|window|lookback|timeframe|frame)( back| ago| id)?$/;
/** Names of parameters that add rows or fields to the response. */
export const INCLUSION_NAME_PATTERN = /\b(incl(ude[sd]?)?|with|show)\b/;
/** States that an API commonly omits from a list. */
export const ROW_STATE_PATTERN =
  /\b((in|non ?)?active|(un|non ?)?(archived?|published|paid|read|approved|confirmed|posted|reconciled|resolved|settled|verified)|(dis|en)abled|open|closed|void(s|ed)?|cancell?ed|drafts?|hidden|visible|expired|(in)?completed?|done|pending|suspended|terminated|retired|obsolete|deprecated|discontinued|deactivated|historical|past|future|private|zero)\b/;
/** Deleted records and test data, which are not rows of a table. */
export const DELETED_OR_TEST_PATTERN = /\b(deleted?|trash(ed)?|removed|purged|tombstones?|test|sandbox)\b/i;
/** Text which states that a parameter selects rows. */
export const FILTER_TEXT_PATTERN =
  /\b(filter(s|ed)?|(limit|restrict)s? (the )?(results|list|rows|records)|only (returns?|lists?|shows?|includes?)|(returns?|lists?|shows?) only|on (this|that|the given) (date|day)|(date|day) to list)\b|^only (?!affects|changes|used|applies)/i;
/** Text which states what happens without a parameter. */
export const DEFAULT_SENTENCE_PATTERN = new RegExp(
  [
    /\b(by default|default(s|ing|ed)? (to|is|value|behaviou?r)|default \w+ is|is assumed|falls? back)\b/,
    // In "is the default payment method", `default` is a property of a row.
    /\b(is|as) the default\b(?! (?!value|behavio|when|if|for|and|so)\w)/,
    /\bdefaults? ?[:=)]|(^|[(,;] ?)default\b/,
    /\b(unless|otherwise|omitting|omit (this|it)|without (this|it)|(if|when) (no|empty|blank))\b|(^|[,;(] ?)without an?\b/,
    /\b(if|when) you (do not|don['’]t|omit|leave)\b/,
    /\b(if|when)\b.{0,60}\bnot (set|specified|provided|given|defined|supplied|passed|present|sent)\b/,
    /\b(if|when)\b.{0,60}\b(omitted|absent|unset|unspecified|missing|left (empty|blank|out))\b/,
    /standardmäßig|standardwert|par défaut|por defecto|domyśln|standaard/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "i",
);
/** Text which states, without naming a condition, that a kind of row is not returned. */
export const OMISSION_PATTERN = /\bare (not (returned|listed|included|shown)|excluded|hidden|left out)\b/i;
/** Text which states that some rows are omitted. */
export const RESTRICTION_PATTERN =
  /\b(only|except|exclud(es?|ed|ing)|(left|leaves?|filter(s|ed)) out|hidden|hides|omits|(are|be) omitted|not (be |been )?(includ|return|list|show)\w*|(that|which) (are|have) not|non-\w+|(limited|restricted) to)\b/i;
/** Text which states that no row is omitted, unless it also matches `RESTRICTION_PATTERN`. */
export const NO_RESTRICTION_PATTERN =
  /\b(all|any|both|every(thing)?|regardless|no (filter\w*|limit|bound)|unfiltered|not (be )?filtered)\b/i;

/** Returns the lowercase words of `name`, joined by spaces. */
export function toPhrase(name: unknown): string {
  return splitWords(String(name)).join(" ");
}

/** Returns whether the filter value `value` matches every row, as `all` and `any` do. */
export function isWildcardValue(value: unknown): boolean {
  return (
    value === "*" || /^(status )?(all|any|both|everything)( (time|status(es)?|states?|types?))?$/.test(toPhrase(value))
  );
}

/** Returns whether the filter value `value` selects deleted records. */
export function isDeletedValue(value: unknown): boolean {
  return /^((soft|only) )?(deleted|trash(ed)?|purged)$/.test(toPhrase(value));
}

/** Returns whether the filter value `value` is a unit of time, such as `month` or `daily`. */
export function isGranularityValue(value: unknown): boolean {
  return /^(day|daily|(hour|week|month|quarter|year)(ly)?)$/i.test(String(value));
}
