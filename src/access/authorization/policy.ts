/** Converts the `roles`, `scopes` and `agents` settings into a caller's permissions. */

import type { Caller, Permission } from "../../core/caller.ts";
import { CallerDeniedError } from "../../core/permissions.ts";
import { createToolNameMatcher } from "../../core/text/tool-patterns.ts";
import { truncateText } from "../../core/text/words.ts";
import type { AccessSettings } from "../../settings/sections/access.ts";

/** Every permission is a restriction: a caller may use a tool only if all of their permissions allow it. */
export interface AccessPolicy {
  /** Returns the permission for a caller with `roles`, or none if the settings define no roles. */
  getRolePermissions(roles: string[]): Permission[];
  /**
   * Returns the permission for a caller with `scopes`, or none if the settings define no scopes. Set `canRequestMore`
   * if `scopes` come from an OAuth token, so that a rejection names the scope that its client should request.
   */
  getScopePermissions(scopes: string[], options: { canRequestMore: boolean }): Permission[];
  /**
   * Adds to `caller` the permissions of the agent `agentId` and of each agent bound to the caller's subject or client.
   * Mutates and returns `caller`. Throws if an agent is unknown or inactive.
   */
  applyAgentRestrictions(caller: Caller, agentId: string | undefined): Caller;
}

/** Maps a role or scope to a test of whether it allows a tool. */
type ToolMatchersByName = Map<string, (toolName: string) => boolean>;

export function createAccessPolicy(settings: AccessSettings): AccessPolicy {
  const matchersByRole = compileToolMatchers(settings.roles);
  const matchersByScope = compileToolMatchers(settings.scopes);
  const agents = Object.entries(settings.agents ?? {}).map(([id, agent]) => ({
    id,
    isActive: agent.active ?? true,
    subjects: [agent.subject ?? []].flat(),
    clients: [agent.client ?? []].flat(),
    permission: { allowsTool: createToolNameMatcher(agent.tools ?? []), subjectLabel: `the agent "${id}"` },
  }));
  const agentsById = new Map(agents.map((agent) => [agent.id, agent]));
  const agentsWithBindings = agents.filter(({ subjects, clients }) => subjects.length + clients.length > 0);

  return {
    getRolePermissions: (roles) => (matchersByRole ? [createUnionPermission(matchersByRole, roles, "role")] : []),
    getScopePermissions(scopes, { canRequestMore }) {
      if (!matchersByScope) return [];
      const findRequiredScope = (toolName: string): string | undefined =>
        [...matchersByScope].find(([, matchesTool]) => matchesTool(toolName))?.[0];
      const permission = createUnionPermission(matchersByScope, scopes, "scope");
      return [{ ...permission, findRequiredScope: canRequestMore ? findRequiredScope : undefined }];
    },
    applyAgentRestrictions(caller, agentId) {
      if (agentId === undefined && agentsWithBindings.length === 0) return caller;
      const { subject = "", client = "" } = caller;
      const requestedAgent = agentId === undefined ? undefined : agentsById.get(agentId);
      const boundAgents = agentsWithBindings.filter(
        ({ subjects, clients }) => subjects.includes(subject) || clients.includes(client),
      );
      // `agentId` may contain the token by mistake. It is redacted first, since a truncated token would not match.
      const displayAgentId = agentId && truncateText(caller.redactToken?.(agentId) ?? agentId, 100);
      caller.agent = boundAgents[0]?.id ?? displayAgentId;
      if (agentId !== undefined && !requestedAgent) {
        const message = `There is no agent "${displayAgentId}" (403). Check X-Agent-Id or VITRINE_AGENT_ID.`;
        throw new CallerDeniedError("unknownAgent", message, caller);
      }
      for (const agent of requestedAgent ? [...boundAgents, requestedAgent] : boundAgents) {
        if (!agent.isActive)
          throw new CallerDeniedError("inactiveAgent", `The agent "${agent.id}" is not active (403).`, caller);
        // The array is copied because it is shared with a cached principal.
        caller.permissions = [...caller.permissions, agent.permission];
      }
      return caller;
    },
  };
}

function compileToolMatchers(patternsByName: Record<string, string[]> | undefined): ToolMatchersByName | undefined {
  if (!patternsByName) return undefined;
  return new Map(Object.entries(patternsByName).map(([name, patterns]) => [name, createToolNameMatcher(patterns)]));
}

/** Creates a permission that allows a tool if any of `names`, the caller's roles or scopes, allows it. */
function createUnionPermission(
  matchersByName: ToolMatchersByName,
  names: string[],
  noun: "role" | "scope",
): Permission {
  const configuredNames = [...new Set(names)].filter((name) => matchersByName.has(name));
  const matchers = configuredNames.flatMap((name) => matchersByName.get(name) ?? []);
  const quotedNames = configuredNames.map((name) => `"${name}"`).join(", ");
  return {
    allowsTool: (toolName) => matchers.some((matchesTool) => matchesTool(toolName)),
    subjectLabel:
      configuredNames.length === 0
        ? `a caller with no known ${noun}`
        : `the ${noun}${configuredNames.length > 1 ? "s" : ""} ${quotedNames}`,
  };
}
