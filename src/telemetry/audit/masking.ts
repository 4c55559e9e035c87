/** Removes the caller's token and the values of secret-named fields from one audit entry. */
import { isObject, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { MASK, type SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import { maskSecretsInText } from "../../core/json/secret-text.ts";
import { isCardRecord, isSecretValue } from "../../core/json/secret-values.ts";
import { decodeQueryComponent } from "../../core/text/percent-encoding.ts";

/** Captures the separator, the name and the value of a query parameter. */
const QUERY_PARAMETER_PATTERN = /([?&])([^=&?]{1,100})=([^&]*)/g;
/** Matches a path segment, a query parameter name or a query parameter value. */
const URL_PART_PATTERN = /[^/?&=]+/g;

/** Bounds the work for an object with very many sensitive names. */
const MAX_SIBLING_COUNT = 100;

export class AuditMasker {
  /** The original values of masked arguments, which may also appear in a request URL. */
  #maskedValues?: Set<string>;
  #remainingValueCount = 0;

  constructor(
    readonly secretMatcher: SecretFieldMatcher,
    readonly redactToken: (text: string) => string = (text) => text,
  ) {}

  /**
   * Returns the masked JSON of the first `maxValueCount` array items and object fields of `args`. Call it before
   * `maskUrl`, which masks the secret values that it finds.
   */
  maskArguments(args: unknown, maxValueCount: number): string {
    this.#remainingValueCount = maxValueCount;
    const json = stringifyLosslessJson(this.#maskValue(args));
    const redactedJson = this.redactToken(json);
    // If the token occurred in a key or as a number, the redacted text may be invalid JSON, so it becomes a string.
    return redactedJson === json ? json : JSON.stringify(redactedJson);
  }

  /** Masks the caller's token, secret argument values and secret-named query parameters in `rawUrl`. */
  maskUrl(rawUrl: string): string {
    let url = this.redactToken(rawUrl);
    if (this.#maskedValues || url.includes("%")) {
      url = url.replace(URL_PART_PATTERN, (part) => {
        const decodedPart = decodeQueryComponent(part);
        return this.#maskedValues?.has(decodedPart) || this.redactToken(decodedPart) !== decodedPart ? MASK : part;
      });
    }
    if (!url.includes("?")) return url;
    return url.replace(QUERY_PARAMETER_PATTERN, (pair, separator: string, name: string, value: string) =>
      this.#isSecretField(decodeQueryComponent(name), decodeQueryComponent(value))
        ? `${separator}${name}=${MASK}`
        : pair,
    );
  }

  /** Whether `value` is secret in a field called `name`, of a record that has `siblingNames`. */
  #isSecretField(name: string, value: unknown, siblingNames: string[] = []): boolean {
    // A filter such as `card[number]` or `filter[pan]` names its field last.
    const kind =
      this.secretMatcher.getFieldKind(name) ?? this.secretMatcher.getFieldKind(/\[(\w+)]$/.exec(name)?.[1] ?? name);
    if (kind === undefined || kind === "secret") return kind === "secret";
    const context = { isCard: isCardRecord(siblingNames, name.split("[")) };
    return [value].flat().some((item) => isSecretValue(kind, formatArgumentValue(item), context));
  }

  /** Masks the secrets that `text`, such as SQL or a filter expression, compares a field with. */
  #maskText(text: string): string {
    const maskedText = maskSecretsInText(text, this.secretMatcher);
    if (maskedText !== text) this.#addMaskedValue(text);
    return this.redactToken(maskedText);
  }

  #addMaskedValue(value: unknown): void {
    this.#maskedValues ??= new Set();
    for (const item of [value].flat()) this.#maskedValues.add(formatArgumentValue(item));
  }

  /** Returns `value` with its secrets masked. An object is copied only if one of its members changes. */
  #maskValue(value: unknown): unknown {
    if (typeof value === "string") return this.#maskText(value);
    if (Array.isArray(value)) {
      const items: unknown[] = [];
      while (items.length < value.length && this.#remainingValueCount-- > 0)
        items.push(this.#maskValue(value[items.length]));
      return items;
    }
    if (!isObject(value)) return value;
    let maskedObject = value;
    const names = Object.keys(value);
    for (const name of names) {
      if (this.#remainingValueCount-- <= 0)
        return Object.fromEntries(
          names.slice(0, names.indexOf(name)).map((retainedName) => [retainedName, maskedObject[retainedName]]),
        );
      const maskedValue = this.#maskMember(name, value[name], names);
      if (maskedValue === value[name]) continue;
      if (maskedObject === value) maskedObject = { ...value };
      maskedObject[name] = maskedValue;
    }
    return maskedObject;
  }

  #maskMember(name: string, value: unknown, siblingNames: string[]): unknown {
    // A cursor encodes earlier arguments and the key of the last row.
    if (name === "_cursor") return MASK;
    if (!this.#isSecretField(name, value, siblingNames.length > MAX_SIBLING_COUNT ? [] : siblingNames))
      return name === "uri" && typeof value === "string" ? this.maskUrl(value) : this.#maskValue(value);
    this.#addMaskedValue(value);
    return MASK;
  }
}

function formatArgumentValue(value: unknown): string {
  return typeof value === "string" ? value : stringifyLosslessJson(value);
}
