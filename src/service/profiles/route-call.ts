/** Routes a call to its profile, and resolves the tool in that profile. */

import type { Caller } from "../../core/caller.ts";
import { CallError, prefixErrorWithProfile } from "../../core/errors.ts";
import { toUnderscoreName } from "../../core/text/tool-patterns.ts";
import type { Tool, ToolResult } from "../../core/tool.ts";
import { isSqlTool } from "../../sql/tools.ts";
import { CALL_TOOL_NAME, unwrapDiscoveryCall } from "../../tools/discovery/discovery-tools.ts";
import {
  createUnknownToolError,
  isToolDefined,
  type ResolvedTool,
  resolveApiTool,
  type ToolRequest,
} from "../resolve-tool.ts";
import type { Profile } from "./profile.ts";
import { formatProfileNames, PROFILE_ARGUMENT, selectProfile } from "./select-profile.ts";
import { bindSqlTool, findSqlTool } from "./sql-directory.ts";

/** Matches the `_profile` query parameter of a resource URI, with its trailing `&`. */
const PROFILE_PARAMETER_PATTERN = new RegExp(`(?<=[?&])${PROFILE_ARGUMENT}=[^&#]*&?`);

/**
 * Removes `_profile` from `request`, and unwraps a `vitrine.call`. `outerProfile` is the `_profile` of the enclosing
 * `vitrine.call`, and must not conflict with an inner one.
 */
export function extractProfileArgument(
  request: ToolRequest,
  outerProfile?: unknown,
): { toolRequest: ToolRequest; requestedProfile: unknown } {
  if ("uri" in request) {
    const requestedProfile = new URLSearchParams(PROFILE_PARAMETER_PATTERN.exec(request.uri)?.[0]).get(
      PROFILE_ARGUMENT,
    );
    return {
      toolRequest: { uri: request.uri.replace(PROFILE_PARAMETER_PATTERN, "").replace(/[?&]$/, "") },
      requestedProfile,
    };
  }
  const { [PROFILE_ARGUMENT]: innerProfile, ...args } = request.arguments;
  const requestedProfile = innerProfile ?? outerProfile;
  if (requestedProfile !== (outerProfile ?? requestedProfile))
    throw new CallError(
      "conflictingArguments",
      `"${PROFILE_ARGUMENT}" has different values in vitrine.call and in its "arguments". Pass it only once.`,
    );
  if (toUnderscoreName(request.name) === toUnderscoreName(CALL_TOOL_NAME))
    return extractProfileArgument(unwrapDiscoveryCall(args), requestedProfile);
  return { toolRequest: { name: request.name, arguments: args }, requestedProfile };
}

/**
 * Selects `requestedProfile` from the caller's `accessibleProfiles`, and resolves `request` in it. No error mentions
 * any other profile.
 */
export async function resolveProfileTool(
  accessibleProfiles: Profile[],
  caller: Caller,
  request: ToolRequest,
  requestedProfile: unknown,
): Promise<ResolvedTool> {
  const hasTool = ({ api }: Profile): boolean =>
    "uri" in request || (api !== undefined && isToolDefined(api, request.name));
  if ("name" in request && accessibleProfiles.every(({ api }) => api) && !accessibleProfiles.some(hasTool)) {
    throw createUnknownToolError(
      request.name,
      caller,
      accessibleProfiles.flatMap(({ api }) => api?.tools ?? []),
    );
  }
  if ("name" in request && !requestedProfile && requestedProfile !== 0 && accessibleProfiles.length > 1) {
    const sqlTool = await findSqlTool(accessibleProfiles, caller, request.name);
    if (sqlTool) return { args: request.arguments, ...bindSqlTool(sqlTool, accessibleProfiles, undefined, caller) };
  }
  const profile = selectProfile(
    accessibleProfiles,
    requestedProfile,
    "uri" in request ? `?${PROFILE_ARGUMENT}=NAME in the URI` : undefined,
  );
  const { name } = profile;
  const api = profile.api ?? (await profile.open().catch(() => undefined));
  if (!api) throw profile.createUnavailableError(caller);
  if (!hasTool(profile) && accessibleProfiles.some(hasTool)) {
    const names = formatProfileNames(accessibleProfiles.filter(hasTool));
    throw new CallError(
      "unknownTool",
      `The profile "${name}" does not have this tool. Set "${PROFILE_ARGUMENT}" to one of: ${names}.`,
    );
  }
  const resolvedTool = resolveApiTool(api, caller, request);
  if (profile.isDefault) return resolvedTool;
  const { tool, usedProfiles } = isSqlTool(resolvedTool.tool)
    ? bindSqlTool(resolvedTool.tool, accessibleProfiles, profile, caller)
    : { tool: scopeToolCaller(profile, resolvedTool.tool), usedProfiles: undefined };
  return { ...resolvedTool, profile: name, usedProfiles, tool: addProfileToOutcomes(profile, tool) };
}

/** Wraps `tool` so that it runs with the caller scoped to `profile`. */
function scopeToolCaller(profile: Profile, tool: Tool): Tool {
  return {
    ...tool,
    prepareCall(args, caller) {
      const scopedCaller = profile.scopeCaller(caller);
      const executeCall = tool.prepareCall(args, scopedCaller);
      return (call) => executeCall({ ...call, caller: scopedCaller });
    },
  };
}

/** Wraps `tool` so that it names `profile` in results and API errors. */
function addProfileToOutcomes(profile: Profile, tool: Tool): Tool {
  return {
    ...tool,
    prepareCall(args, caller) {
      const executeCall = tool.prepareCall(args, caller);
      return async (call) => {
        try {
          return addProfileToResult(await executeCall(call), tool, profile);
        } catch (error) {
          const isApiError = error instanceof CallError && error.kind === "api" && error.code !== "profileUnavailable";
          throw isApiError ? prefixErrorWithProfile(error, profile.name) : error;
        }
      };
    },
  };
}

/** Adds the `profile` field to a list or SQL result. A single record is returned exactly as the API sent it. */
function addProfileToResult(result: ToolResult, tool: Tool, { resultPrefix }: Profile): ToolResult {
  if (result.type !== "text" || (result.rowCount === undefined && !tool.name.startsWith("sql."))) return result;
  return { ...result, bytes: Buffer.concat([resultPrefix, result.bytes.subarray(1)]) };
}
