/** Infers from field names which numbers are money, and which fields have their currency. */
import { splitWords, toSingular } from "../../core/text/words.ts";
import type { SqlColumnCurrency } from "../worker-protocol.ts";
import { isLabelFieldName, isMoneyFieldName } from "./column-name-hints.ts";

const CURRENCY_WORD_PATTERN = /^(currency(code|id)?|ccy|curr|cur|commodity|waluta|w(ä|ae)hrung|devise|moneda|valuta)$/;
const CURRENCY_COMPOUND_PATTERN = /^(?!concurrency)(.+)(currency(?:code|id)?|commodity)$/;
/** Words of a currency field's name that do not say which amounts it applies to. */
const NEUTRAL_WORD_PATTERN =
  /^(code|id|uu?id|iso\d*|4217|ref|key|name|symbol|value|alpha|doc|document|transaction|txn)$/;
/** Words that make a name with a currency word something else than a currency, as in `currencyRate`. */
const NON_CURRENCY_WORD_PATTERN =
  /^(rates?|factor|options|conversion|decimals?|precision|format|date|is|in|has|multi|gain|loss)$/;
const BASE_WORD_PATTERN = /^(base|home|local|functional|reporting|company|lcy|lc|sys|sc|mst|converted)$/;
/** Beside these words, `base` means a basis of calculation and not the base currency. */
const BASIS_WORD_PATTERN = /^(tax|taxable|vat|price|salary|pay|fee|rent|discount|commission)$/;
/** Before a money word, these describe the kind of amount and not its currency, as in `local_tax`. */
const NON_CURRENCY_PREFIX_PATTERN = /^(company (?!currency|code|amount|total)|(local|home) (tax|vat|fee|rent)(es|s)?$)/;
const FOREIGN_SUFFIX_PATTERN = /^(fc|fcy|foreign|(in)?(foreign|account|transaction)currency)$/;
/** Money whose name also has a word of `NON_MONEY_WORD_PATTERN` or `NON_MONEY_LAST_WORD_PATTERN`. */
const MONEY_PHRASE_PATTERN =
  /\b(amount|cost|price|revenue|stock value|(payment|sales|gross|net) volume|(amount|minor|major) units)$/;
/** A count whose name has the money word `total`. */
const TOTAL_COUNT_PATTERN = /^total (install?ments|users|seats|customers|employees|members|guests|nights|licen[cs]es)$/;
/** A denominator or a period at the end of a name, as in `price_per_kg` and `revenue_last_30_days`. */
const UNIT_SUFFIX_PATTERN = / (per .+|((last|this|next|prior|previous|current) (\d+ )?|(\d+ )+)(day|month|year)s?)$/;
const MONEY_WORD_PATTERN =
  /^(value|tax(es)?|vat|discount|paid|due|budget|limit|outstanding|remaining|open|refund(ed|s)?|payment|charge|fees|costs|income|expenses?|profit|sales|spend|[am]rr|wages?|cents|minor|shipping|tip|deposit|principal|interest|netto|brutto|betrag|kwota|montant|importe)$/;
const NON_MONEY_WORD_PATTERN =
  /^(quantity|qty|count|hours|minutes|seconds|days|months|years|duration|weight|volume|percent|percentage|pct|ratio|score|rating|probability|points|stock|kg|km|distance|age)$/;
const NON_MONEY_LAST_WORD_PATTERN =
  /^(rate|factor|index|year|month|day|position|order|units|level|precision|decimals)$/;
const TIME_RATE_WORD_PATTERN = /^(hourly|hour|daily|day|monthly|billing|billable|pay)$/;
const EXCHANGE_WORD_PATTERN =
  /^(exchange|exch|fx|forex|xrate|fxrate|exchangerate|conversion|currency|currencies|kurs|wechselkurs)$/;
const RATE_WORD_PATTERN =
  /^(rates?|factor|multiplier|mid|bid|ask|close|fx|xrate|fxrate|exchangerate|kurs|wechselkurs)$/;
const OTHER_RATE_WORD_PATTERN = /^(tax|vat|discount|interest|commission|fee|margin)$/;
/** Records whose currency applies to the rows that contain them or refer to them, most likely first. */
const DOCUMENT_FIELD_NAMES = ["invoice", "bill", "creditnote", "order", "document", "price", "account", "bankaccount"];
/** Further records whose currency applies to the rows that refer to them by a key. */
const DOCUMENT_TABLE_PATTERN =
  /^(wallet|card|loan|statement|subscription|contract|quote|estimate|cart|receipt|expense|payment|payout|charge|note|booking|sale|purchase)$/;
/** Nested objects that group fields of the row itself. */
const FIELD_GROUP_NAMES = ["attributes", "relationships", "header", "details"];
/** ISO 4217 codes that are more likely English words or abbreviations in a name. */
const AMBIGUOUS_CODE_PATTERN = /^(ALL|TOP|TRY|CUP|PEN|MAD|GEL|MOP|SOS|BOB|STD|SUM|MRO|ADP|ATS|ESP|ITL|MTD|YTD)$/;
const CURRENCY_CODES = new Set(Intl.supportedValuesOf("currency"));
const CRYPTO_CODES = ["BTC", "XBT", "ETH", "USDT", "USDC", "EURC", "XRP", "LTC", "BCH", "BNB", "SOL", "DAI", "DOGE"];
/** The codes that identify a value as a currency, in upper and in lower case. */
const DISTINCTIVE_CODES: ReadonlySet<unknown> = new Set(
  [...CURRENCY_CODES, ...CRYPTO_CODES]
    .filter((code) => code === "TRY" || code === "PEN" || !AMBIGUOUS_CODE_PATTERN.test(code))
    .flatMap((code) => [code, code.toLowerCase()]),
);
const MAX_CODE_CHARS = 4;
/** Words that name a currency field if at least one of its values is the code of a currency. */
const ASSET_WORD_PATTERN = /^(asset|coin|denom|denomination|instrument|ticker|symbol|unit)$/;

export function isCurrencyCode(value: unknown): boolean {
  return typeof value === "string" && value.length <= MAX_CODE_CHARS && DISTINCTIVE_CODES.has(value);
}

/**
 * Like `getCurrencyQualifiers`, for a field whose `name` has no currency word. `codeCount` of its `valueCount` non-empty
 * values are currency codes.
 */
export function getQualifiersByValues(name: string, codeCount: number, valueCount: number): string[] | undefined {
  if (codeCount === 0) return undefined;
  const words = splitWords(name);
  if (codeCount < valueCount && !words.some((word) => ASSET_WORD_PATTERN.test(word))) return undefined;
  return words.filter((word) => !ASSET_WORD_PATTERN.test(word) && !NEUTRAL_WORD_PATTERN.test(word));
}

/**
 * Returns the words of `name` that say which amounts the currency field applies to: `["fee"]` for `fee_currency`, and
 * none for `CurrencyCode`. Returns `undefined` if `name` is not that of a currency field.
 */
export function getCurrencyQualifiers(name: string): string[] | undefined {
  const words = splitWords(name).flatMap(splitCurrencyCompound);
  if (
    !words.some((word) => CURRENCY_WORD_PATTERN.test(word)) ||
    words.some((word) => NON_CURRENCY_WORD_PATTERN.test(word))
  )
    return undefined;
  return words.filter((word) => !CURRENCY_WORD_PATTERN.test(word) && !NEUTRAL_WORD_PATTERN.test(word));
}

/** Splits a `word` such as `doccurrency`. A one-letter prefix, as in `acommodity`, names the record type and is dropped. */
function splitCurrencyCompound(word: string): string[] {
  const [, prefix, currencyWord] = CURRENCY_COMPOUND_PATTERN.exec(word) ?? [];
  if (!prefix || !currencyWord) return [word];
  return prefix.length > 1 ? [prefix, currencyWord] : [currencyWord];
}

/** Returns the priority of the nested object `name` as the holder of its row's currency, or -1 if it is not one. */
export function getDocumentFieldRank(name: string): number {
  return [...FIELD_GROUP_NAMES, ...DOCUMENT_FIELD_NAMES].indexOf(splitWords(name).join(""));
}

/**
 * Whether the top-level field `name` may be needed to find a currency, so that it is loaded for every query.
 * `columnCurrencies` has the table's `currency` settings, which can name any field.
 */
export function canHoldCurrency(name: string, columnCurrencies: Record<string, SqlColumnCurrency> = {}): boolean {
  const isConfigured = Object.values(columnCurrencies).some(
    (currency) => typeof currency === "object" && currency.column.toLowerCase().split(".").includes(name.toLowerCase()),
  );
  const isAsset = ASSET_WORD_PATTERN.test(splitWords(name).at(-1) ?? "") && !/^(unit|symbol)$/i.test(name);
  const isReference = /id$/i.test(name) && isDocumentTableName(getReferenceWords(name).join("_"));
  return (
    isConfigured ||
    isAsset ||
    isReference ||
    getCurrencyQualifiers(name) !== undefined ||
    getDocumentFieldRank(name) >= 0
  );
}

/** Whether the number at `path` is money. If its name is inconclusive, a decimal is and an integer is not. */
export function isMoneyPath(path: string[], isDecimal: boolean): boolean {
  const [name = "", parentName = ""] = [...path].reverse();
  const words = splitWords(name);
  if (words.at(-1) === "rate" && words.some((word) => TIME_RATE_WORD_PATTERN.test(word))) return true;
  if (/^value$/i.test(name) && parentName) return isMoneyPath(path.slice(0, -1), true);
  if (/^units$/i.test(name) && isMoneyFieldName(parentName) && !/total/i.test(parentName)) return true;
  const phrase = words.join(" ");
  if (MONEY_PHRASE_PATTERN.test(phrase)) return true;
  if (TOTAL_COUNT_PATTERN.test(phrase)) return false;
  if (UNIT_SUFFIX_PATTERN.test(phrase)) return isMoneyPath([phrase.replace(UNIT_SUFFIX_PATTERN, "")], isDecimal);
  if (words.some((word) => NON_MONEY_WORD_PATTERN.test(word)) || NON_MONEY_LAST_WORD_PATTERN.test(words.at(-1) ?? ""))
    return false;
  // `amount_currency` is an amount if it is a number.
  if (isLabelFieldName(name))
    return words.at(-1) === "currency" && words.length > 1 && (isDecimal || words.includes("in"));
  return (
    isDecimal ||
    isMoneyFieldName(name) ||
    isMoneyFieldName(parentName) ||
    words.some((word) => MONEY_WORD_PATTERN.test(word))
  );
}

/** Returns the currency code in a name such as `totalPLN` or `amount_usd`. */
export function findCurrencyCodeInName(name: string): string | undefined {
  const codes = splitWords(name).map((word) => word.toUpperCase());
  return codes.find((code) => CURRENCY_CODES.has(code) && !AMBIGUOUS_CODE_PATTERN.test(code));
}

/** Whether `name` is in the ledger's base currency: it says so, or `siblingNames` has its foreign-currency counterpart. */
export function isBaseCurrencyName(name: string, siblingNames: string[] = []): boolean {
  const words = splitWords(name);
  const isBasis =
    words.some((word) => BASIS_WORD_PATTERN.test(word)) && !words.includes("currency") && words.at(-1) !== "base";
  const isTaxBase = /^(tax|vat)base$/.test(words.slice(-2).join(""));
  const qualifiers = NON_CURRENCY_PREFIX_PATTERN.test(words.join(" ")) ? words.slice(1) : words;
  if (qualifiers.some((word) => BASE_WORD_PATTERN.test(word) && (word !== "base" || !(isBasis || isTaxBase))))
    return true;
  const prefix = words.join("");
  return siblingNames.some((sibling) => {
    const siblingText = splitWords(sibling).join("");
    return siblingText.startsWith(prefix) && FOREIGN_SUFFIX_PATTERN.test(siblingText.slice(prefix.length));
  });
}

/** Tells whether the number `name` in `tableName` is an exchange rate, or is one if it is chosen by currency. */
export function classifyRateName(name: string, tableName: string): "exchange" | "candidate" | undefined {
  const [words, tableWords] = [splitWords(name), splitWords(tableName)];
  const isExchangeTable =
    tableWords.some((word) => EXCHANGE_WORD_PATTERN.test(word)) || tableWords.join("") === "rates";
  if (words.some((word) => OTHER_RATE_WORD_PATTERN.test(word)) || isMoneyFieldName(name)) return undefined;
  if (!words.some((word) => RATE_WORD_PATTERN.test(word)))
    return isExchangeTable && /^value$/i.test(name) ? "exchange" : undefined;
  const namesExchange =
    words.some((word) => EXCHANGE_WORD_PATTERN.test(word) || word === "doc") || findCurrencyCodeInName(name);
  if (namesExchange || isExchangeTable) return "exchange";
  return tableWords.some((word) => OTHER_RATE_WORD_PATTERN.test(word)) ? undefined : "candidate";
}

/** Whether the number `name` applies to one unit, as a price or a rate does, and is not the total of a record. */
export function isPerUnitName(name: string): boolean {
  const words = splitWords(name);
  return words.some((word) => /^(price|rate|unit|per)$/.test(word)) && !words.some((word) => /total$/.test(word));
}

/** Whether `columnName` is the key of an invoice, an order or the like, whose currency applies to the rows that refer to it. */
export function isDocumentKey(tableName: string, columnName: string): boolean {
  const keyName = splitWords(columnName).join("").replace(getEntityName(tableName), "");
  return isDocumentTableName(tableName) && /^(id|uuid|guid|number|no)$/.test(keyName);
}

export function isDocumentTableName(tableName: string): boolean {
  const entityName = getEntityName(tableName);
  return DOCUMENT_FIELD_NAMES.includes(entityName) || DOCUMENT_TABLE_PATTERN.test(entityName);
}

/**
 * Returns the priority of `documentTableName` as the holder of the currency of `tableName`, lowest first. Returns
 * `undefined` unless `fieldName`, a field of `tableName`, refers to it.
 */
export function getDocumentReferenceRank(
  tableName: string,
  fieldName: string,
  documentTableName: string,
): number | undefined {
  const [referenceWords, documentWords] = [getReferenceWords(fieldName), splitWords(documentTableName).map(toSingular)];
  const isExactName = referenceWords.join("") === documentWords.join("");
  // In `purchaseOrderLines`, `order_id` refers to `purchaseOrders`.
  const isOwner = splitWords(tableName).map(toSingular).join("").startsWith(documentWords.join(""));
  if (tableName === documentTableName) return undefined;
  if (isOwner && (isExactName || referenceWords.join("") === documentWords.at(-1))) return 0;
  if (!isExactName) return undefined;
  return isParentOfLineItems(documentTableName, tableName) ? 1 : 2;
}

/** Returns the words of `fieldName` without a final `id`. */
function getReferenceWords(fieldName: string): string[] {
  const words = splitWords(fieldName);
  return /^(id|uuid|guid)$/.test(words.at(-1) ?? "") ? words.slice(0, -1) : words;
}

/**
 * Whether the rows of `itemTableName` are the line items of those of `tableName`, as for `orders` and `orderItems`. A
 * price in `tableName` is then that of the whole record, and not a unit price that each item looks up.
 */
export function isParentOfLineItems(tableName: string, itemTableName: string): boolean {
  const entityName = getEntityName(tableName);
  return (
    /^(invoice|bill|order|quote|cart|receipt)$/.test(entityName) ||
    splitWords(itemTableName).slice(0, -1).map(toSingular).includes(entityName)
  );
}

function getEntityName(tableName: string): string {
  return toSingular(splitWords(tableName).at(-1) ?? "");
}

export function isLineItemTableName(tableName: string): boolean {
  return /(lines?|items?|details|positions)$/i.test(tableName);
}
