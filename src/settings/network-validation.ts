/** Validates the URLs and headers in the settings. `settingKey` parameters name the setting in error messages. */
import { validateHeaderName, validateHeaderValue } from "node:http";
import { SetupError } from "../core/errors.ts";

/** Headers that control the connection or override the method or URL. Neither a setting nor an argument may set them. */
export const RESERVED_HEADER_PATTERN: RegExp =
  /^(host|connection|keep-alive|upgrade|te|expect|range|accept-encoding|(content|transfer)-(length|encoding)|x-(http-)?method(-override)?|x-(original|rewrite)-url)$/;

/** The `allowInsecureHttp` setting of a section, and its value. */
interface InsecureHttpOverride {
  settingKey: string;
  isEnabled: boolean;
}

/** Returns whether `hostname` is `localhost`, in 127.0.0.0/8, or `::1` with or without brackets. */
export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|\[?::1]?)$/i.test(hostname);
}

/** Returns whether a request to `url` would cross a network unencrypted. */
export function isInsecureRemoteUrl(url: URL): boolean {
  return url.protocol === "http:" && !isLoopback(url.hostname);
}

/** Parses `text` as an http or https URL without userinfo. Errors omit `text`, since a URL may contain a secret. */
export function parseHttpUrl(text: string, settingKey: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new SetupError("invalidSetting", `${settingKey} must start with https:// or http://.`);
  if (url.username || url.password)
    throw new SetupError("invalidSetting", `${settingKey} must not contain a user name or password.`);
  return url;
}

/**
 * Parses `text` as the URL of a server that receives credentials or supplies keys. It must be https or loopback,
 * unless `override` is enabled. Omit `override` where no setting can allow http.
 */
export function parseSecureUrl(text: string, settingKey: string, override?: InsecureHttpOverride): URL {
  const url = parseHttpUrl(text, settingKey);
  if (!isInsecureRemoteUrl(url) || override?.isEnabled) return url;
  const hint = override ? `Use https, or set ${override.settingKey}.` : "Use https.";
  throw new SetupError("insecureTransport", `${settingKey} would connect to ${url.host} unencrypted. ${hint}`);
}

/** Validates a header that the operator configured, and returns `headerName` in lower case. Errors omit `value`. */
export function validateHeaderSetting(settingKey: string, headerName: string, value: string): string {
  const normalizedName = headerName.toLowerCase();
  try {
    validateHeaderName(normalizedName);
    validateHeaderValue(normalizedName, value);
  } catch {
    throw new SetupError(
      "invalidSetting",
      `${settingKey}: the name or value of "${headerName}" has a character that a header cannot carry.`,
    );
  }
  if (RESERVED_HEADER_PATTERN.test(normalizedName))
    throw new SetupError("invalidSetting", `${settingKey}: the header "${headerName}" is reserved. Remove it.`);
  return normalizedName;
}

/** Splits the value of `--header`, written as `NAME=VALUE` or `NAME: VALUE`. */
export function parseHeaderFlag(flagValue: string): [name: string, value: string] {
  const [, name, value] = /^([^=:\s]+)\s*[=:]\s*(.*)$/s.exec(flagValue) ?? [];
  if (name === undefined || value === undefined) throw new SetupError("invalidUsage", "--header takes NAME=VALUE.");
  return [name, value];
}

export function assertTlsVerificationEnabled(): void {
  if (process.env.NODE_TLS_REJECT_UNAUTHORIZED !== "0") return;
  throw new SetupError(
    "insecureTransport",
    'NODE_TLS_REJECT_UNAUTHORIZED=0 would let anyone impersonate the API. Unset it. For a private certificate authority set upstream.tls.ca, and for a self-signed certificate run "vitrine trust".',
  );
}
