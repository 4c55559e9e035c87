/** Parses the value of an `Authorization` header (RFC 9110, section 11.6.2). */

export interface AuthorizationValue {
  /** The authentication scheme as it was written, or "" if the value is a bare token. */
  scheme: string;
  /** Everything after the scheme. */
  token: string;
}

const SCHEME_AND_TOKEN_PATTERN = /^([\w!#$%&'*+.^`|~-]+) +(\S.*)$/;
const COMMON_SCHEME_PATTERN = /^(bearer|token|basic|digest|jwt|oauth|api-?key|key)$/i;
/** The passwords that APIs prescribe when the user name is the API key. */
const PLACEHOLDER_PASSWORD_PATTERN = /^(.?|api_?(token|key)|x-oauth-basic)$/i;

export function parseAuthorizationValue(value: string): AuthorizationValue {
  const match = value.includes(" ") ? SCHEME_AND_TOKEN_PATTERN.exec(value) : null;
  return match ? { scheme: match[1] as string, token: match[2] as string } : { scheme: "", token: value };
}

export function isBearerScheme(scheme: string): boolean {
  return scheme.toLowerCase() === "bearer";
}

/** Whether `word` is the name of a widely used scheme, and so cannot be a token or a part of one. */
export function isCommonScheme(word: string): boolean {
  return COMMON_SCHEME_PATTERN.test(word);
}

/**
 * Returns the secrets in `token`, other than `token` itself: the key in `Token KEY`, and the decoded `user:password`
 * and password of a Basic credential. An API may echo any of them.
 */
export function getNestedSecrets(token: string, scheme = ""): string[] {
  const nested = parseAuthorizationValue(token);
  return nested.scheme === "" ? decodeBasicSecrets({ scheme, token }) : [nested.token, ...decodeBasicSecrets(nested)];
}

/** Returns `user:password` and the password, or an empty array unless `scheme` is Basic and `token` is valid. */
function decodeBasicSecrets({ scheme, token }: AuthorizationValue): string[] {
  if (scheme.toLowerCase() !== "basic") return [];
  const userAndPassword = Buffer.from(token, "base64").toString();
  const [username = "", password] = userAndPassword.split(/:(.*)/s);
  if (password === undefined) return [];
  return [userAndPassword, PLACEHOLDER_PASSWORD_PATTERN.test(password) ? username : password];
}
