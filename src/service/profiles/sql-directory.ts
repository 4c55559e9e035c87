/** Gives the SQL tools access to all profiles of a caller. */

import type { Caller } from "../../core/caller.ts";
import { toUnderscoreName } from "../../core/text/tool-patterns.ts";
import type { Tool } from "../../core/tool.ts";
import type { SqlProfileDirectory } from "../../sql/profiles/profile-directory.ts";
import { isSqlTool, type SqlTool } from "../../sql/tools.ts";
import { isToolVisible } from "../resolve-tool.ts";
import type { Profile } from "./profile.ts";

/**
 * Returns the SQL tool `toolName` of an open one of `profiles`, preferably one that `caller` may call. If none is open,
 * it tries to open them, and throws the reason for the first if all fail.
 */
export async function findSqlTool(profiles: Profile[], caller: Caller, toolName: string): Promise<SqlTool | undefined> {
  if (!toUnderscoreName(toolName).startsWith("sql_")) return undefined;
  if (!profiles.some(({ api }) => api))
    await Promise.any(profiles.map((profile) => profile.open())).catch(() =>
      Promise.reject(profiles[0]?.createUnavailableError(caller)),
    );
  const tools = profiles.flatMap(({ api }) => api?.toolsByName.get(toUnderscoreName(toolName)) ?? []).filter(isSqlTool);
  return tools.find((tool) => isToolVisible(caller, tool)) ?? tools[0];
}

/** Wraps `tool` so that it can read `accessibleProfiles`. Unqualified names refer to `selectedProfile`. */
export function bindSqlTool(
  tool: SqlTool,
  accessibleProfiles: Profile[],
  selectedProfile: Profile | undefined,
  caller: Caller,
): { tool: Tool; usedProfiles: string[] } {
  const usedProfiles: string[] = [];
  const queryToolName = tool.name === "sql.export" ? tool.name : "sql.query";
  const directory = createSqlProfileDirectory(accessibleProfiles, selectedProfile, caller, usedProfiles, queryToolName);
  return { tool: { ...tool, prepareCall: (args) => tool.prepareCall(args, caller, directory) }, usedProfiles };
}

/**
 * Creates the directory of one call. `accessibleProfiles` are those that `caller` may use, and `selectedProfile` is the
 * one that the call names. The name of each profile that the call reads is appended to `usedNames`.
 */
function createSqlProfileDirectory(
  accessibleProfiles: Profile[],
  selectedProfile: Profile | undefined,
  caller: Caller,
  usedNames: string[],
  queryToolName: string,
): SqlProfileDirectory {
  return {
    names: accessibleProfiles.map(({ name }) => name),
    selectedName: selectedProfile?.name,
    queryToolName,
    async openProfile(name) {
      const profile = accessibleProfiles.find((candidate) => candidate.name === name) as Profile;
      const api = await profile.open().catch(() => undefined);
      if (!api) throw profile.createUnavailableError(caller);
      const isSqlExcluded = !api.catalog.isToolIncluded(queryToolName);
      return { name, sqlContext: await api.loadSqlContext(), caller: profile.scopeCaller(caller), isSqlExcluded };
    },
    recordUse(name) {
      if (!usedNames.includes(name)) usedNames.push(name);
    },
  };
}
