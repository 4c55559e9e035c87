import { Cancellation } from "../../core/cancellation.ts";
import type { JsonObject } from "../../core/json/lossless.ts";
import { toUnderscoreName } from "../../core/text/tool-patterns.ts";
import { escapeControlCharacters } from "../../core/text/words.ts";
import type { ToolResult } from "../../core/tool.ts";
import { callTool, type RequestContext } from "../../service/pipeline.ts";
import { PROFILE_ARGUMENT, selectProfile } from "../../service/profiles/select-profile.ts";
import { openService } from "../../service/service.ts";
import { loadSettings, type SettingsFlags } from "../../settings/load.ts";
import type { Settings } from "../../settings/settings.ts";
import { formatDryRunRequest } from "../dry-run.ts";
import { escapeForTerminal } from "../format.ts";
import { parseCliJsonArguments } from "../json-arguments.ts";
import { waitForShutdownSignal } from "../shutdown-signal.ts";

export async function runCallCommand(
  toolName: string,
  argumentsJson: string | undefined,
  flags: SettingsFlags & { dryRun?: boolean },
): Promise<void> {
  const args = parseCliJsonArguments(argumentsJson ?? "{}");
  const service = await openService(restrictToRequestedProfile(await loadSettings(flags), toolName, args));
  const cancellation = new Cancellation();
  // A signal cancels the call instead of ending the process, so that `service.close` still logs out of the API.
  void waitForShutdownSignal().then(() => cancellation.cancel());
  try {
    const caller = await service.access.getLocalCaller();
    if (flags.dryRun) return console.log(await formatDryRunRequest(service, caller, toolName, args));
    const requestContext: RequestContext = { transport: "cli", caller, cancellation, shouldAwaitLoads: true };
    printToolResult(await callTool(service, requestContext, { name: toolName, arguments: args }));
  } finally {
    await service.close();
  }
}

/**
 * Keeps only the profile that `args` selects, so that one call does not log in to the API of every profile. A SQL
 * query can name any profile.
 */
function restrictToRequestedProfile(settings: Settings, toolName: string, args: JsonObject): Settings {
  if (
    settings.profiles.length === 0 ||
    !args[PROFILE_ARGUMENT] ||
    /^(vitrine_profiles$|sql_)/.test(toUnderscoreName(toolName))
  )
    return settings;
  return { ...settings, profiles: [selectProfile(settings.profiles, args[PROFILE_ARGUMENT])] };
}

function printToolResult(result: ToolResult): void {
  if (result.type === "text") console.log(escapeForTerminal(result.bytes.toString()));
  else if (!process.stdout.isTTY) process.stdout.write(result.bytes);
  else {
    const mediaType = escapeControlCharacters(result.mediaType);
    console.log(`The result is a file of ${result.bytes.length} bytes (${mediaType}). Redirect the output to save it.`);
  }
}
