/** Masks credentials in API responses, because some APIs echo the credential of the request. */
import { MASK } from "../core/json/secret-fields.ts";

/**
 * Shorter secrets are not masked. In data, a secret such as `demo` may be an ordinary word that belongs to the result.
 */
const MIN_SECRET_LENGTH_BY_CONTEXT = { data: 16, error: 3 };
/** A shorter secret is masked only as a separate word, so that the secret `test` does not alter `latest`. */
const MIN_SUBSTRING_SECRET_LENGTH = 8;

/** Whether the text is result data or part of an error message. */
type RedactionContext = keyof typeof MIN_SECRET_LENGTH_BY_CONTEXT;

/** Like `redactText`, for bytes. Returns `body` itself, without copying, if no secret can occur in it. */
export function redactBuffer(body: Buffer, secrets: readonly string[], context: RedactionContext): Buffer {
  const candidates = findCandidateSecrets(body, secrets, context);
  if (candidates.length === 0) return body;
  // A Latin-1 round trip preserves every byte, whatever the encoding of `body` is.
  return Buffer.from(replaceSecrets(body.toString("latin1"), candidates), "latin1");
}

/** Replaces each of `secrets` in `text` with the mask, including its JSON-, URL- and HTML-escaped forms. */
export function redactText(text: string, secrets: readonly string[], context: RedactionContext): string {
  return replaceSecrets(text, findCandidateSecrets(text, secrets, context));
}

/**
 * Returns the `secrets` that may occur in `text`. Escaping does not change letters and digits, so a secret cannot
 * occur unless its longest alphanumeric run does.
 */
function findCandidateSecrets(text: Buffer | string, secrets: readonly string[], context: RedactionContext): string[] {
  return secrets.filter(
    (secret) =>
      secret.length >= MIN_SECRET_LENGTH_BY_CONTEXT[context] &&
      secret.length <= text.length &&
      text.includes(findLongestAlphanumericRun(secret)),
  );
}

function findLongestAlphanumericRun(secret: string): string {
  return secret.split(/[^A-Za-z\d]+/).reduce((longest, run) => (run.length > longest.length ? run : longest));
}

function replaceSecrets(text: string, secrets: string[]): string {
  return secrets.reduce((redactedText, secret) => redactedText.replace(buildSecretPattern(secret), MASK), text);
}

function buildSecretPattern(secret: string): RegExp {
  const source = secret.replace(/[^A-Za-z\d]/g, buildCharacterPattern);
  const requiresWordBoundary = secret.length < MIN_SUBSTRING_SECRET_LENGTH;
  return new RegExp(requiresWordBoundary ? `(?<![a-z\\d])${source}(?![a-z\\d])` : source, "gi");
}

/** Returns regular expression source that matches `character` literally, or escaped for JSON, a URL or HTML. */
function buildCharacterPattern(character: string): string {
  const charCode = character.charCodeAt(0);
  const hexCode = charCode.toString(16).padStart(4, "0");
  const hexBytes = [...Buffer.from(character)].map((byte) => byte.toString(16).padStart(2, "0"));
  const alternatives = [
    // A JSON Unicode escape.
    `\\\\u${hexCode}`,
    // Percent-encoded once or twice.
    hexBytes.map((byte) => `%(?:25)?${byte}`).join(""),
    // A numeric or named HTML character reference.
    `&#(?:x0*${charCode.toString(16)}|0*${charCode});`,
    ...(/["&'<>]/.test(character) ? ["&[a-z]{2,4};"] : []),
    // UTF-8 bytes decoded as Latin-1, as in `redactBuffer`.
    ...(hexBytes.length > 1 ? [hexBytes.map((byte) => `\\x${byte}`).join("")] : []),
    // A form-encoded space.
    ...(character === " " ? ["\\+"] : []),
    // The character itself, optionally after a backslash. A run of backslashes must match in only one way, or
    // backtracking would take exponential time.
    character === "\\" ? "\\\\(?:\\\\|(?!\\\\))" : `\\\\?\\u${hexCode}`,
  ];
  return `(?:${alternatives.join("|")})`;
}
