/** Heuristics that infer the meaning of a field from its name, for specs that do not declare enough. */
import { splitWords } from "../../core/text/words.ts";

const MONEY_WORD_PATTERN = /^(amounts?|(sub)?total|price|balance|net|gross|debit|credit|sum|cost|fee|revenue|salary)$/;
const MEASURE_WORD_PATTERN = /^(rate|quantity|qty|value|tax|vat|discount|percent|percentage|paid|due|budget|limit)$/;
const LABEL_WORD_PATTERN =
  /^(u?u?ids?|guid|code|number|num|no|nr|name|version|ref|reference|zip|postcode|phone|iban|tin|account|description|title|label|types?|kind|status|currency|key|sku|lot|batch|serial|note|text|unit|group|cent(er|re)|method|mode|count|items|pages|url|formatted|display|terms|date|at|time|indicator|parent|category|list|behaviou?r)$/;
const TIMESTAMP_WORD_PATTERN = /^(created|updated|modified|deleted|at|date|time|timestamp)$/;
const DAY_WORD_PATTERN = /^(date|day|on|dt|due|.*datum)$/;
const EVENT_WORD_PATTERN = /^(posted|booked|issued|expires|expiry)$/;
const INSTANT_NAME_PATTERN = /(^| )((created|updated|modified)( at)?|time|timestamp)$/;

/** Returns whether `name` denotes an identifier or a label. Its values are not quantities, even if they are digits. */
export function isLabelFieldName(name: string): boolean {
  const words = splitWords(name);
  // The word after "per" is a denominator: `price_per_unit` is a price.
  return words.at(-2) !== "per" && LABEL_WORD_PATTERN.test(words.at(-1) ?? "");
}

export function isMoneyFieldName(name: string): boolean {
  return !isLabelFieldName(name) && splitWords(name).some((word) => MONEY_WORD_PATTERN.test(word));
}

/** Returns true for `amountNet`, but false for `balance_transaction`, which may be a reference. */
export function isUnambiguousMoneyFieldName(name: string): boolean {
  const lastWord = splitWords(name).at(-1) ?? "";
  return isMoneyFieldName(name) && (MONEY_WORD_PATTERN.test(lastWord) || MEASURE_WORD_PATTERN.test(lastWord));
}

/** Returns whether `name` denotes a value that is usually numeric, but may also be a code such as `exempt`. */
export function isMeasureFieldName(name: string): boolean {
  return !isLabelFieldName(name) && splitWords(name).some((word) => MEASURE_WORD_PATTERN.test(word));
}

export function isTimestampFieldName(name: string): boolean {
  return TIMESTAMP_WORD_PATTERN.test(splitWords(name).at(-1) ?? "");
}

/** Returns whether `name` denotes a calendar day, as `arrival_date`, `available_on` and `dateFrom` do. */
export function isDayFieldName(name: string): boolean {
  const words = splitWords(name);
  if (words[0] === "date") return !words.includes("time");
  return DAY_WORD_PATTERN.test(words.at(-1) ?? "") && !isMoneyFieldName(name) && words.at(-2) !== "per";
}

/** Returns whether `name` denotes a calendar period, as `billing_month` does. */
export function isPeriodFieldName(name: string): boolean {
  return /^(month|quarter|period|week)$/.test(splitWords(name).at(-1) ?? "");
}

/** Returns whether `name` denotes an instant and never a calendar day, as `created_at` and `start_time` do. */
export function isInstantFieldName(name: string): boolean {
  return INSTANT_NAME_PATTERN.test(splitWords(name).join(" "));
}

/** Returns whether `name` denotes a day or a time, so that digits such as `20260115` are a date. */
export function isDateLikeFieldName(name: string): boolean {
  return isTimestampFieldName(name) || isDayFieldName(name) || EVENT_WORD_PATTERN.test(splitWords(name).at(-1) ?? "");
}

/** Returns whether `name` denotes a URL or path. Its values can resemble IRIs, but are not references to records. */
export function isUrlFieldName(name: string): boolean {
  return /(url|uri|link|href|path|website)$/i.test(name);
}

/** Returns whether `name` is a JSON-LD or OData annotation, which is metadata and gets no column. */
export function isAnnotationFieldName(name: string): boolean {
  return /^(@context|__metadata|__deferred)$|(^|@)odata\./.test(name);
}

/** Returns whether `name` is the field that holds the currency of a row's amounts. */
export function isCurrencyFieldName(name: string): boolean {
  return /^(doc|transaction)?currency(_?code)?$/i.test(name);
}
