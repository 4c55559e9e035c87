/**
 * The rules for fields whose name alone does not decide. `number` is a card number only in a card, and `authorization`
 * is a header in one API and the id of a payment in another.
 */
import { normalizeName, splitWords } from "../text/words.ts";

/** `secret` is masked whatever its value is. The other kinds depend on the value and on a `FieldContext`. */
export type SensitiveFieldKind =
  | "secret"
  | "cardNumber"
  | "card"
  | "number"
  | "securityCode"
  | "verificationCode"
  | "code"
  | "cardCode"
  | "track"
  | "authorization"
  | "cookie";

/** What the record that contains a field is known to be. */
export interface FieldContext {
  isCard?: boolean;
  /** The record holds nothing but a card, so its `code` is the security code. A payment that names a card is not one. */
  isCardOnly?: boolean;
  hasCardNumber?: boolean;
  isHeaders?: boolean;
}

/** Each pattern matches a normalized field name. The first match decides. */
const KIND_PATTERNS: readonly [SensitiveFieldKind, RegExp][] = [
  // `creditCard` may hold an amount, and other kinds of card have long numbers too.
  [
    "card",
    /^(credit|debit|payment|bank)?cards?(details|data|info)?$|(loyalty|^id|identity|member|membership|job|time)card(number|no)$/,
  ],
  [
    "cardNumber",
    /(card(acct|account)?|^cc|^pan|karten?|kaart)(numbers?|nummer|num|no|nr)(full|plain|raw|clear)?$|^(full|clear|card|[dft])pan$|^pan(code|value|data)$|primaryaccountnumber(id)?$/,
  ],
  ["cardNumber", /^(n[uú]mero|numer|num|nr)(de|do|della)?(carte|tarjeta|cart[aã]o|carta|karty)(d[ei])?(cr[eé]dito?)?$/],
  ["number", /^(account)?(number|nummer|numero|num|no|nr)$/],
  ["securityCode", /^(sec(urity)?code|verificationvalue|csc|cid|pin)$/],
  ["code", /^code$/],
  // In SAP Business One, `CardCode` is a customer number.
  ["cardCode", /^(x?card|cc)code$/],
  ["track", /track([123](data|equivalent(data)?)?|data[123]?)$|magstripe(data)?$/],
  ["authorization", /(^auth|authori[sz]ation|authentication)$/],
  ["cookie", /cookies?$/],
];
/** A spreadsheet export keeps a long number as text with `'4242…` or `="4242…"`. */
const CARD_DIGITS_PATTERN = /^[\s'="]*\d([ -]?\d){11,18}[\s'"]*$/;
/** The leading digits and lengths of payment cards. A number that starts with a year from 2000 to 2199 is not one. */
const ISSUER_PATTERN = /^(2[2-7]|[3-6]\d)\d{11,17}$/;
/** Matches the start of a magnetic stripe's track 1 or 2: the card number and a separator. */
const TRACK_PATTERN = /^[%;]?B?\d{12,19}[=^D]/i;
/** Matches the result of a security code's check: a letter such as `M` for a match, or a word. */
const CHECK_RESULT_PATTERN =
  /^([a-z]|(not?[ _-]?|un|mis)?(match(ed)?|checked|available|provided|present|processed|supported|verified)|pass(ed)?|fail(ed)?|(in)?valid|unknown)$/i;
/** Matches the credentials of an HTTP authentication scheme, or a JWT. */
const AUTHORIZATION_VALUE_PATTERN =
  /^(bearer|basic|token|digest|negotiate|ntlm|oauth|hawk|ssws|sharedkey|(\w+-)?(api-?key|oauthtoken|hmac[\w-]*)) +\S|^eyJ[\w-]+\./i;
/** Matches an approval status, which a document's header may have under `authorization`: "Approved by Ann". */
const STATUS_TEXT_PATTERN = /^(not )?(approved|authori[sz]ed|pending|declined|rejected|required|none)\b/i;
/** Matches a normalized name that only a card has among its fields. */
const CARD_FIELD_PATTERN =
  /^(card)?(cv[cvn]2?|last(4|four)(digits)?|exp(iry|iration|ire|ires)?(month|year)|exp|expiry|expiration|exp(iry|iration)?date|holder(name)?)$|^nameoncard$|^(card)?(brand|scheme)$|^cardtype$/;
const CARD_NOUN_PATTERN = /(?<!job|time|rate|score|report|stock|dis)cards?(details|data|info)?$/;
const EXPIRY_FIELD_PATTERN = /^exp(iry|iration|ire|ires)?(month|year|date)?$/;
const DOCUMENT_FIELD_PATTERN = /invoice|^due(date|at|on)$|^(sub)?total$|^(amountdue|lines|lineitems)$/;
/** Matches the name of a field that holds the type of its record. */
export const TYPE_FIELD_PATTERN: RegExp = /^(object|type|kind)$/i;

/** Returns the context of the fields `fieldNames`, whose record has `types` and is in a field called `parentName`. */
export function getFieldContext(fieldNames: readonly string[], parentName: string, types: string[]): FieldContext {
  const names = fieldNames.map(normalizeName);
  const isCard = isCardRecord(fieldNames, [parentName, ...types]);
  const isCardOnly = CARD_NOUN_PATTERN.test(normalizeName(parentName))
    ? // A `cardName` without a number is the name of a business partner.
      !names.includes("cardname") || names.includes("number")
    : isCard &&
      (names.includes("number") || names.includes("pan")) &&
      names.some((name) => EXPIRY_FIELD_PATTERN.test(name));
  const hasCardNumber = names.some((name) => /^(x?card|cc)(number|num|no)$/.test(name));
  return { isCard, isCardOnly, hasCardNumber, isHeaders: /headers?$/i.test(parentName) };
}

/**
 * Returns the name by which to judge a field called `name` in a field called `parentName`. A name that only wraps its
 * content, as in `pan.value` and `card.details`, stands for its parent.
 */
export function resolveWrapperName(name: string, parentName: string): string {
  return /^(value|raw|plain(text)?|full|details?|data|info|attributes|properties)$/i.test(name) ? parentName : name;
}

/** Returns the kind of a field called `name` that is sensitive only with certain values. */
export function getValueDependentKind(name: string): SensitiveFieldKind | undefined {
  if (splitWords(name).at(-1) === "pan") return "cardNumber";
  const normalizedName = normalizeName(name);
  return KIND_PATTERNS.find(([, pattern]) => pattern.test(normalizedName))?.[0];
}

/** Whether `text`, as the value of a field of `kind` in `context`, must be masked. */
export function isSecretValue(kind: SensitiveFieldKind | undefined, text: string, context: FieldContext = {}): boolean {
  switch (kind) {
    case "secret":
      return text !== "";
    case "cardNumber":
      return CARD_DIGITS_PATTERN.test(text);
    case "card":
      return isPaymentCardNumber(text);
    case "number":
      return context.isCard === true && isPaymentCardNumber(text);
    case "securityCode":
      return context.isCard === true && /^\d{3,6}$/.test(text);
    case "verificationCode":
      return text !== "" && !CHECK_RESULT_PATTERN.test(text);
    case "code":
      return context.isCardOnly === true && (/^\d{3,4}$/.test(text) || isPaymentCardNumber(text));
    case "cardCode":
      return isSecretValue("code", text, { isCardOnly: context.isCardOnly || context.hasCardNumber });
    case "track":
      return TRACK_PATTERN.test(text);
    case "authorization":
      return context.isHeaders
        ? text !== "" && !STATUS_TEXT_PATTERN.test(text)
        : AUTHORIZATION_VALUE_PATTERN.test(text);
    case "cookie":
      return /^[\w.-]+=\S/.test(text);
    default:
      return false;
  }
}

/** Whether `text` has the prefix, the length and the Luhn check digit of a payment card number. */
export function isPaymentCardNumber(text: string): boolean {
  const digits = text.replace(/[ '="-]/g, "");
  if (!ISSUER_PATTERN.test(digits)) return false;
  const addends = [...digits].reverse().map((digit, index) => Number(digit) * (index % 2 === 0 ? 1 : 2));
  return addends.reduce((sum, addend) => sum + (addend > 9 ? addend - 9 : addend), 0) % 10 === 0;
}

/**
 * Whether a record with `fieldNames` is a payment card. `labels` are its type and the name of the field that holds it.
 * The check digit alone is no evidence, because one in ten invoice numbers has it, and so does every OCR reference.
 */
export function isCardRecord(fieldNames: readonly string[], labels: readonly string[] = []): boolean {
  if (labels.some((label) => CARD_NOUN_PATTERN.test(normalizeName(label)))) return true;
  const names = fieldNames.map(normalizeName);
  if (names.some((name) => /^(cv[cv]2?|cardnumber)$/.test(name))) return true;
  // Alone, `security_code` may identify a share or a bond.
  if (names.includes("securitycode") && names.includes("number")) return true;
  return (
    names.some((name) => CARD_FIELD_PATTERN.test(name) || CARD_NOUN_PATTERN.test(name)) &&
    ![...names, ...labels.map(normalizeName)].some((name) => DOCUMENT_FIELD_PATTERN.test(name))
  );
}
