import { SetupError } from "../core/errors.ts";
import { isObject } from "../core/json/lossless.ts";
import { SecretFieldMatcher } from "../core/json/secret-fields.ts";

const GROUP_OR_OTHER_READ_MASK = 0o044;
/** Sections whose keys the API or the operator chooses. A key there may look like a secret, but its value is not one. */
const NON_SECRET_SECTION_PATTERN =
  /^(profiles\.[^.]+\.)?(namespaces|tools|roles|scopes|agents|identity|description)(\.|$)/;
/** Keys whose value is a credential, whatever their last segment is named. */
const CREDENTIAL_KEY_PATTERN = /upstream\.auth\.(bearer$|headers\.)/;
const VARIABLE_REFERENCE_PATTERN = /\$\{\w+}/;
/** Captures the password of `scheme://user:password@host`. */
const URL_PASSWORD_PATTERN = /^\w+:\/\/[^/:@]*:([^/@]+)@/;

/**
 * Throws if `rawSettings` contains a literal secret and `fileMode` lets other users read the file.
 * `rawSettings` is the content of `filePath` before `${NAME}` references are expanded.
 */
export function assertNoReadableSecret(rawSettings: unknown, filePath: string, fileMode: number): void {
  // Windows has no POSIX modes: it reports every file as world-readable.
  if (process.platform === "win32" || (fileMode & GROUP_OR_OTHER_READ_MASK) === 0) return;
  const key = findPlaintextSecretKey(rawSettings, [], new SecretFieldMatcher());
  if (key === undefined) return;
  throw new SetupError(
    "exposedSecret",
    `${filePath} holds a secret in ${key}, and other users can read the file. Run "chmod 600 ${filePath}", or write "\${NAME}" there and set that variable.`,
  );
}

/** Returns the dotted key of the first literal secret in `value`, which is at `keyPath` in the settings. */
function findPlaintextSecretKey(value: unknown, keyPath: string[], matcher: SecretFieldMatcher): string | undefined {
  const key = keyPath.join(".");
  if (NON_SECRET_SECTION_PATTERN.test(key)) return undefined;
  if (isObject(value)) {
    // With an empty password, the user name is the API key.
    if (value.password === "" && !VARIABLE_REFERENCE_PATTERN.test(String(value.username))) return `${key}.username`;
    return Object.entries(value)
      .map(([name, item]) => findPlaintextSecretKey(item, [...keyPath, name], matcher))
      .find((secretKey) => secretKey !== undefined);
  }
  if (typeof value !== "string") return undefined;
  const isSecret = CREDENTIAL_KEY_PATTERN.test(key) || matcher.isSecretName(keyPath.at(-1) ?? "");
  const secrets = isSecret ? [value] : extractUrlSecrets(value, matcher);
  return secrets.some((secret) => secret !== "" && !VARIABLE_REFERENCE_PATTERN.test(secret)) ? key : undefined;
}

/**
 * Returns the password and the secret query values of `text`, if it is a URL. `new URL` cannot parse `text`, since any
 * part of it may be a `${NAME}` reference.
 */
function extractUrlSecrets(text: string, matcher: SecretFieldMatcher): string[] {
  if (!/^\w+:\/\//.test(text)) return [];
  const password = URL_PASSWORD_PATTERN.exec(text)?.[1] ?? "";
  const parameters = [...new URLSearchParams(/\?(.*)/.exec(text)?.[1])];
  const secretParameters = parameters.filter(([name]) => name === "key" || matcher.isSecretName(name));
  return [password, ...secretParameters.map(([, value]) => value)];
}
