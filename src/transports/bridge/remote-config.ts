/** Resolves the URL and headers of the bridge's remote server, and stores the key that `vitrine login` saves for it. */
import { join } from "node:path";
import { SetupError } from "../../core/errors.ts";
import { VERSION } from "../../package.ts";
import type { SettingsFlags } from "../../settings/load.ts";
import {
  assertTlsVerificationEnabled,
  isInsecureRemoteUrl,
  parseHeaderFlag,
  parseHttpUrl,
  validateHeaderSetting,
} from "../../settings/network-validation.ts";
import { getDefaultStateDir, readStateFile, writeStateFile } from "../../settings/state-files.ts";

export interface RemoteServerConfig {
  url: URL;
  /** Sent with every request. */
  headers: Record<string, string>;
  /** Appended to the error message when the server responds with 401. */
  unauthorizedHint: string;
}

/** The content of login.json. */
interface SavedRemoteLogin {
  url: string;
  key: string;
}

const LOCAL_SERVER_FLAGS = ["config", "spec", "upstream"] as const;

/**
 * Resolves the remote server from `flags`. `--remote` without a URL selects the saved login's URL.
 * The key is VITRINE_API_KEY if that is set, and otherwise the saved key, but only for the URL that it was saved for.
 */
export function resolveRemoteConfig(flags: SettingsFlags & { remote?: string | true }): RemoteServerConfig {
  const conflictingFlag = LOCAL_SERVER_FLAGS.find((flag) => flags[flag] !== undefined);
  if (conflictingFlag) {
    const message = `--${conflictingFlag} has no effect with --remote: the server has its own settings.`;
    throw new SetupError("invalidUsage", message);
  }
  const flagUrl = typeof flags.remote === "string" ? flags.remote : undefined;
  const environmentKey = process.env.VITRINE_API_KEY?.trim();
  const savedLogin = flagUrl !== undefined && environmentKey ? undefined : readRemoteLogin();
  const rawUrl = flagUrl ?? savedLogin?.url;
  if (rawUrl === undefined)
    throw new SetupError("invalidUsage", '--remote has no URL. Pass one, or save one with "vitrine login URL".');

  const url = parseRemoteUrl(rawUrl);
  const savedKey = savedLogin && isSameEndpoint(parseRemoteUrl(savedLogin.url), url) ? savedLogin.key : undefined;
  return {
    url,
    headers: buildRemoteHeaders(environmentKey || savedKey, flags.header),
    unauthorizedHint: buildUnauthorizedHint(url, environmentKey, savedKey),
  };
}

/** Parses `rawUrl`, and rejects plain http to a host that is not loopback. A URL without a path gets `/mcp`. */
export function parseRemoteUrl(rawUrl: string): URL {
  assertTlsVerificationEnabled();
  const url = parseHttpUrl(rawUrl, "The server's URL");
  if (isInsecureRemoteUrl(url))
    throw new SetupError("insecureTransport", `Your key and data would be sent to ${url.host} unencrypted. Use https.`);
  url.pathname = url.pathname.replace(/\/+$/, "") || "/mcp";
  return url;
}

/** Builds and validates the headers for every request, from `key`, VITRINE_AGENT_ID and the `--header` values in `headerFlags`. */
export function buildRemoteHeaders(key: string | undefined, headerFlags: string[] = []): Record<string, string> {
  const headers: Record<string, string> = { "user-agent": `vitrine-bridge/${VERSION}` };
  const setHeader = (sourceLabel: string, name: string, value: string): void => {
    headers[validateHeaderSetting(sourceLabel, name, value)] = value;
  };
  for (const [name, value] of headerFlags.map((flag) => parseHeaderFlag(flag))) setHeader("--header", name, value);
  if (key) setHeader("The key", "authorization", `Bearer ${key}`);
  const agentId = process.env.VITRINE_AGENT_ID?.trim();
  if (agentId) setHeader("VITRINE_AGENT_ID", "x-agent-id", agentId);
  return { ...headers, "content-type": "application/json", accept: "application/json, text/event-stream" };
}

/** Saves `key` for `url` in the state directory, replacing any previous login. Returns the path of the file. */
export function saveRemoteLogin(url: URL, key: string): string {
  const filePath = getLoginFilePath();
  writeStateFile(filePath, { url: url.href, key });
  return filePath;
}

function readRemoteLogin(): SavedRemoteLogin | undefined {
  const isValid = ({ url, key }: Partial<SavedRemoteLogin>): boolean =>
    typeof url === "string" && typeof key === "string";
  return readStateFile<SavedRemoteLogin>(getLoginFilePath(), isValid, 'run "vitrine login" again');
}

function getLoginFilePath(): string {
  return join(getDefaultStateDir(), "login.json");
}

function buildUnauthorizedHint(url: URL, environmentKey: string | undefined, savedKey: string | undefined): string {
  if (environmentKey) return "Check VITRINE_API_KEY in this client's settings.";
  const loginCommand = `"vitrine login ${url.origin}${url.pathname}"`;
  if (savedKey) return `The saved key was rejected: run ${loginCommand} again.`;
  return `No key was sent: set VITRINE_API_KEY in this client's settings, or run ${loginCommand}.`;
}

/**
 * Compares the origin and the path of two URLs. The query only selects how tools are listed,
 * but a different path may be a different server behind the same proxy.
 */
function isSameEndpoint(left: URL, right: URL): boolean {
  return left.origin === right.origin && left.pathname === right.pathname;
}
