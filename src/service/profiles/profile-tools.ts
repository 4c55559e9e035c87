/** The `vitrine.profiles` and `vitrine.check` tools. */
import type { Caller } from "../../core/caller.ts";
import { isToolAllowed } from "../../core/permissions.ts";
import { truncateText } from "../../core/text/words.ts";
import { type CallContext, createTextResult, type Tool } from "../../core/tool.ts";
import { ArgumentParser } from "../../namespaces/arguments/argument-parser.ts";
import { buildInputSchema } from "../../namespaces/arguments/input-schema.ts";
import type { ToolInput } from "../../namespaces/endpoint.ts";
import { type ConnectionCheckResult, checkConnection } from "../../tools/connection-check.ts";
import type { Profile } from "./profile.ts";
import { PROFILE_ARGUMENT, selectProfile } from "./select-profile.ts";

const CHECK_INPUTS: ToolInput[] = [
  {
    name: PROFILE_ARGUMENT,
    wireName: "profile",
    required: false,
    description: "The profile to test. Required if there are several.",
    schema: { type: "string" },
  },
];

export function createProfileTools(getAccessibleProfiles: (caller: Caller) => Profile[]): Tool[] {
  const emptyArgumentParser = new ArgumentParser([]);
  const checkArgumentParser = new ArgumentParser(CHECK_INPUTS);
  const isVisibleTo = (caller: Caller): boolean =>
    getAccessibleProfiles(caller).some(
      (profile) => isToolAllowed(caller, "vitrine.profiles") || countAllowedTools(profile, caller) > 0,
    );
  const profilesTool: Tool = {
    name: "vitrine.profiles",
    description: `Lists the companies or APIs that you may read. When there are several, each call names one in ${PROFILE_ARGUMENT}.`,
    inputSchema: buildInputSchema([]),
    isVisibleTo,
    prepareCall({ [PROFILE_ARGUMENT]: _, ...args }, caller) {
      emptyArgumentParser.parseArguments(args);
      return async () =>
        createTextResult(
          JSON.stringify({
            profiles: getAccessibleProfiles(caller).map((profile) => summarizeProfile(profile, caller)),
          }),
        );
    },
  };
  const checkTool: Tool = {
    name: "vitrine.check",
    description: "Tests one profile's connection and credential with a small read, and says what to fix.",
    inputSchema: buildInputSchema(CHECK_INPUTS),
    isVisibleTo,
    prepareCall(args, caller) {
      const profile = selectProfile(
        getAccessibleProfiles(caller),
        checkArgumentParser.parseArguments(args)[PROFILE_ARGUMENT],
      );
      return async (call) =>
        createTextResult(JSON.stringify({ profile: profile.name, ...(await checkProfile(profile, call)) }));
    },
  };
  return [profilesTool, checkTool];
}

async function checkProfile(profile: Profile, call: CallContext): Promise<ConnectionCheckResult> {
  const api = await profile.open().catch(() => undefined);
  if (!api) return { ok: false, tools: 0, problem: profile.getUnavailableReason(call.caller) };
  return checkConnection(api, { ...call, caller: profile.scopeCaller(call.caller) }, { compareAnonymous: true });
}

function countAllowedTools({ api }: Profile, caller: Caller): number {
  return api?.catalog.endpoints.filter(({ name }) => isToolAllowed(caller, name)).length ?? 0;
}

/**
 * Describes `profile` for `vitrine.profiles`. Fields are selected individually so that no secret is included. The URL's
 * query is removed, because it may contain one.
 */
function summarizeProfile(profile: Profile, caller: Caller): object {
  const { description, settings } = profile.config;
  const { url, auth } = settings.upstream;
  return {
    name: profile.name,
    description,
    api: profile.api && truncateText(profile.api.catalog.spec.title, 100),
    url: url?.replace(/[?#].*/s, ""),
    company: auth?.serviceLayer?.companyDB,
    ready: profile.api !== undefined,
    tools: countAllowedTools(profile, caller),
    problem: profile.api ? undefined : profile.getUnavailableReason(caller),
  };
}
