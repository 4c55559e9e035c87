import { Cancellation } from "../../core/cancellation.ts";
import { CallError, getErrorMessage, SetupError } from "../../core/errors.ts";
import { callTool, type RequestContext } from "../../service/pipeline.ts";
import { createDefaultProfileSettings } from "../../service/profiles/profile.ts";
import { openService } from "../../service/service.ts";
import { loadSettings, type SettingsFlags } from "../../settings/load.ts";
import type { UpstreamSettings } from "../../settings/sections/upstream.ts";
import type { ProfileSettings, Settings } from "../../settings/settings.ts";
import type { ConnectionCheckResult } from "../../tools/connection-check.ts";
import { formatLabeledFields, joinEscapedLines } from "../format.ts";
import { resolveProfileArgument } from "../select-profile.ts";

const LABEL_WIDTH = 11;

export async function runCheckCommand(profileName: string | undefined, flags: SettingsFlags): Promise<void> {
  const settings = await loadSettings(flags);
  const selectedProfile = profileName === undefined ? undefined : resolveProfileArgument(settings, profileName);
  const profiles = selectedProfile ? [selectedProfile] : [...settings.profiles];
  if (profiles.length === 0) {
    if (settings.upstream.url === undefined)
      throw new SetupError(
        "missingUpstreamUrl",
        "The API's URL is not set. Set it with --upstream URL or upstream.url.",
      );
    profiles.push(createDefaultProfileSettings(settings));
  }
  for (const profile of profiles) {
    const checkResult = await checkProfileConnection(profile, settings);
    console.log(joinEscapedLines(formatCheckReport(profile, checkResult)));
    if (!checkResult.ok) process.exitCode = 1;
  }
}

/**
 * Calls `vitrine.check` on a service that contains only `profile`. The tool call puts the requests in the audit log,
 * and closing the service ends the API session immediately.
 */
async function checkProfileConnection(profile: ProfileSettings, settings: Settings): Promise<ConnectionCheckResult> {
  try {
    // Caller authentication is not part of this check, so it is disabled and causes no request.
    const service = await openService({
      ...settings,
      auth: { mode: "passthrough" },
      identity: undefined,
      profiles: [profile],
    });
    try {
      const caller = await service.access.getLocalCaller();
      const requestContext: RequestContext = { transport: "cli", caller, cancellation: new Cancellation() };
      const result = await callTool(service, requestContext, { name: "vitrine.check", arguments: {} });
      return JSON.parse(result.bytes.toString());
    } finally {
      await service.close();
    }
  } catch (error) {
    if (!(error instanceof SetupError || error instanceof CallError)) throw error;
    // An `invalidProfile` error only prefixes its cause with the profile name, which the report already shows.
    const reportedError = error.code === "invalidProfile" ? (error.cause ?? error) : error;
    return { ok: false, tools: 0, problem: getErrorMessage(reportedError) };
  }
}

function formatCheckReport(
  { name, settings: { upstream } }: ProfileSettings,
  { ok, tools, tried, ms, problem, warning }: ConnectionCheckResult,
): string[] {
  const authMethods = Object.entries(upstream.auth ?? {}).flatMap(([method, value]) =>
    value === undefined ? [] : method,
  );
  const fieldLines = formatLabeledFields(
    [
      ["address", formatUpstreamAddress(upstream)],
      ["credential", authMethods.join(" and ") || "none stored"],
      ["tools", tools > 0 ? String(tools) : undefined],
      ["read", tried && `${tried}${ok ? `, in ${ms} ms` : ""}`],
      ["warning", warning],
      ["to fix", problem],
    ],
    LABEL_WIDTH,
  );
  return [`${name}: ${ok ? "ok" : "FAILED"}`, ...fieldLines];
}

/** Formats `url` and how its certificate is verified. The query is omitted, because it may contain a key. */
function formatUpstreamAddress({ url, pins, tls }: UpstreamSettings): string | undefined {
  if (url === undefined) return undefined;
  const { origin, pathname, protocol } = new URL(url);
  const verification = pins?.[origin] ? ", pinned" : tls?.ca ? ", private CA" : "";
  return `${origin}${pathname} (${protocol === "https:" ? `TLS${verification}` : "no TLS"})`;
}
