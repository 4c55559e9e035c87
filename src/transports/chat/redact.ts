import type { IncomingHttpHeaders } from "node:http";
import { getNestedSecrets, parseAuthorizationValue } from "../../core/authorization-header.ts";
import { redactText } from "../../proxy/redact.ts";

/** A shorter secret, such as `demo`, is likely to occur in the data as a word, and masking it would change the answer. */
const MIN_SECRET_LENGTH = 8;

export type ChatRedactor = (text: string) => string;

/** Returns a function that masks each of `candidateSecrets` that has at least `MIN_SECRET_LENGTH` characters. */
export function createChatRedactor(candidateSecrets: (string | undefined)[]): ChatRedactor {
  const secrets = candidateSecrets.filter((secret): secret is string => (secret?.length ?? 0) >= MIN_SECRET_LENGTH);
  return (text) => redactText(text, secrets, "error");
}

/**
 * Returns a function that masks the caller's token from `headers`. It is applied to all text that goes to the model,
 * because a user may paste the token into a message, and the API may echo it.
 */
export function createCallerTokenRedactor(headers: IncomingHttpHeaders): ChatRedactor {
  const { scheme, token } = parseAuthorizationValue(headers.authorization ?? "");
  return createChatRedactor([token, ...getNestedSecrets(token, scheme), headers["x-api-key"]?.toString()]);
}
