/** Masks secrets in free text: an error message, a filter expression, SQL or a block of headers. */
import { MASK, type SecretFieldMatcher } from "./secret-fields.ts";
import { type FieldContext, isPaymentCardNumber, isSecretValue } from "./secret-values.ts";

/** Captures the name and the operator of `name = `, `name: ` and `name eq `. */
const ASSIGNMENT_PATTERN = /(?<![\w-])([A-Za-z][\w-]{1,60})["']?( {0,3}(?:==?|:) {0,3}| eq )/g;
/** Matches a quoted value, an authentication scheme with its credentials, a grouped number, or one word. */
const VALUE_PATTERN =
  /'(?:[^']|''){0,4000}'|"[^"]{0,4000}"|(?:bearer|basic|token|digest) [^\s"',;]{1,4000}|\d{4}(?: \d{3,6}){2,4}|[^\s"'&,;(){}[\]]{1,4000}/iy;
const CARD_MENTION_PATTERN = /card|\bpan\b/i;
const DIGIT_GROUP_PATTERN = /(?<![\w.-])(\d{13,19}|\d{4}([ -]\d{4,6}){2,3})(?![\w-]|\.\d)/g;

/**
 * Returns `text` without the values that it assigns to a name that `matcher` matches in `context`, and without card
 * numbers if it mentions a card.
 */
export function maskSecretsInText(text: string, matcher: SecretFieldMatcher, context: FieldContext = {}): string {
  let maskedText = "";
  let copiedLength = 0;
  for (const match of /[=:]| eq /.test(text) ? text.matchAll(ASSIGNMENT_PATTERN) : []) {
    const [assignment, name = "", operator] = match;
    const kind = matcher.getFieldKind(name);
    if (!kind || match.index < copiedLength) continue;
    const valueStart = match.index + assignment.length;
    VALUE_PATTERN.lastIndex = valueStart;
    const value = VALUE_PATTERN.exec(text)?.[0] ?? "";
    const quote = /^["']/.exec(value)?.[0] ?? "";
    // In "Invalid token: expired" and `a.token = b.token`, the word after the operator is not a value.
    const isLiteral =
      context.isHeaders || quote !== "" || operator === "=" || /\d/.test(value) || kind === "authorization";
    if (!isLiteral || !isSecretValue(kind, quote ? value.slice(1, -1) : value, context)) continue;
    maskedText += text.slice(copiedLength, valueStart) + quote + MASK + quote;
    copiedLength = valueStart + value.length;
  }
  maskedText += text.slice(copiedLength);
  if (!CARD_MENTION_PATTERN.test(text)) return maskedText;
  return maskedText.replace(DIGIT_GROUP_PATTERN, (digits) => (isPaymentCardNumber(digits) ? MASK : digits));
}
