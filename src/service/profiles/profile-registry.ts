import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import type { Caller } from "../../core/caller.ts";
import { CallError, getErrorMessage, SetupError } from "../../core/errors.ts";
import { toUnderscoreName } from "../../core/text/tool-patterns.ts";
import type { Tool, ToolDefinition } from "../../core/tool.ts";
import type { Settings } from "../../settings/settings.ts";
import type { SqlResources } from "../../sql/resources.ts";
import type { TelemetryRecorder } from "../../telemetry/recorder.ts";
import { type ApiInstance, openApiInstance } from "../api-instance.ts";
import type { ResolvedTool, ToolRequest } from "../resolve-tool.ts";
import { mergeProfileTools } from "./merge-tools.ts";
import { createDefaultProfileSettings, Profile } from "./profile.ts";
import { createProfileTools } from "./profile-tools.ts";
import { extractProfileArgument, resolveProfileTool } from "./route-call.ts";
import { PROFILE_ARGUMENT, selectProfile } from "./select-profile.ts";

/** How long start-up waits for slow profiles. Their tools are listed once they have opened. */
const PROFILE_OPEN_TIMEOUT_MS = 8000;

/** The profiles of one service. Settings that name no profile get one default profile, which callers cannot see. */
export class ProfileRegistry {
  readonly all: Profile[];
  readonly #settings: Settings;
  readonly #sqlResources: SqlResources;
  readonly #hasNamedProfiles: boolean;
  /** `vitrine.profiles` and `vitrine.check`. */
  readonly #profileTools: Tool[];
  readonly #mergedToolsCache = new LRUCache<string, ToolDefinition[]>({ max: 50 });
  /** The API at the top-level `upstream.url`. With named profiles, it is opened only to authenticate callers. */
  #authenticationApi?: ApiInstance;

  /** Reuses each open, named profile of `previous` whose settings are unchanged, with its session and cached tables. */
  constructor(settings: Settings, sqlResources: SqlResources, previous?: ProfileRegistry) {
    this.#settings = settings;
    this.#sqlResources = sqlResources;
    this.#hasNamedProfiles = settings.profiles.length > 0;
    this.#profileTools = this.#hasNamedProfiles
      ? createProfileTools((caller) => this.#getAccessibleProfiles(caller))
      : [];
    const configs = this.#hasNamedProfiles ? settings.profiles : [createDefaultProfileSettings(settings)];
    this.all = configs.map((config) => {
      const unchangedProfile = previous?.all.find(
        (profile) => profile.api && !profile.isDefault && isDeepStrictEqual(profile.config, config),
      );
      return (unchangedProfile ?? new Profile(config, sqlResources, !this.#hasNamedProfiles)).retain();
    });
  }

  /** Opens every profile, and returns the API that callers' own tokens belong to. Throws only if no profile opens. */
  async open(): Promise<ApiInstance> {
    const openPromises = this.all.map((profile) => profile.open());
    await Promise.race([Promise.allSettled(openPromises), sleep(PROFILE_OPEN_TIMEOUT_MS, undefined, { ref: false })]);
    const fastestApi = await Promise.any(openPromises).catch(() => {
      if (!this.#hasNamedProfiles) throw this.all[0]?.openError;
      const lines = this.all.map(({ name, openError }) => `profiles.${name}: ${getErrorMessage(openError)}`);
      throw new SetupError("invalidProfile", lines.join("\n"), { cause: this.all[0]?.openError });
    });
    const { identity, auth } = this.#settings;
    if (this.#hasNamedProfiles && (identity || auth.mode === "oauth")) return this.#openAuthenticationApi();
    return this.all.find(({ api }) => api)?.api ?? fastestApi;
  }

  logOpenFailures(recorder: TelemetryRecorder): void {
    for (const { name, openError } of this.all)
      if (openError) recorder.log.warn(`The profile "${name}" cannot be opened: ${openError.message}`);
  }

  async close(): Promise<void> {
    await Promise.all([this.#authenticationApi?.close(), ...this.all.map((profile) => profile.release())]);
  }

  /** Returns the tools of all profiles that `caller` may use. Tools with the same name are merged. */
  getTools(caller: Caller): ToolDefinition[] {
    const profiles = this.#getAccessibleProfiles(caller);
    if (profiles.length <= 1) return [...(profiles[0]?.api?.tools ?? []), ...this.#profileTools];
    const key = profiles.map(({ name, api }) => `${name}:${api !== undefined}`).join();
    const tools = this.#mergedToolsCache.get(key) ?? [...mergeProfileTools(profiles), ...this.#profileTools];
    this.#mergedToolsCache.set(key, tools);
    return tools;
  }

  /** Finds the profile and the tool that `request` names. */
  async resolveTool(caller: Caller, request: ToolRequest): Promise<ResolvedTool> {
    const profiles = this.#requireAccessibleProfiles(caller);
    const { toolRequest, requestedProfile } = this.#hasNamedProfiles
      ? extractProfileArgument(request)
      : { toolRequest: request };
    const profileTool =
      "name" in toolRequest &&
      this.#profileTools.find(({ name }) => toUnderscoreName(name) === toUnderscoreName(toolRequest.name));
    if (!profileTool) return resolveProfileTool(profiles, caller, toolRequest, requestedProfile);
    const profile = requestedProfile ? selectProfile(profiles, requestedProfile).name : undefined;
    const args = profile ? { ...toolRequest.arguments, [PROFILE_ARGUMENT]: profile } : toolRequest.arguments;
    return { profile, tool: profileTool, args };
  }

  /** Returns the API of `requestedProfile`. An error tells the caller to name a profile with `parameterHint`. */
  resolveApi(caller: Caller, requestedProfile: unknown, parameterHint?: string): ApiInstance {
    const name = this.#hasNamedProfiles ? requestedProfile : undefined;
    const profile = selectProfile(this.#requireAccessibleProfiles(caller), name, parameterHint);
    if (!profile.api) throw profile.createUnavailableError(caller);
    return profile.api;
  }

  async #openAuthenticationApi(): Promise<ApiInstance> {
    const settings = this.#settings;
    if (settings.upstream.url === undefined) {
      const [firstProfile] = this.all as [Profile];
      if (firstProfile.config.isPrimaryOrigin) return firstProfile.open();
      const message = "The profiles are on several origins. Set upstream.url to the API that callers sign in to.";
      throw new SetupError("missingSetting", message);
    }
    // This API exposes no tools, so the tool settings apply only to the profiles.
    const tools = { ...settings.tools, include: ["*"], exclude: [], allow: [] };
    const apiSettings = { ...settings, tools, namespaces: {}, views: [] };
    this.#authenticationApi = await openApiInstance(apiSettings, this.#sqlResources);
    return this.#authenticationApi;
  }

  #getAccessibleProfiles(caller: Caller): Profile[] {
    return this.all.filter((profile) => profile.isAccessibleTo(caller));
  }

  #requireAccessibleProfiles(caller: Caller): Profile[] {
    const profiles = this.#getAccessibleProfiles(caller);
    if (profiles.length > 0) return profiles;
    const message =
      "No profile is available to this caller (403). A profile serves only local callers and the verified roles in profiles.<name>.roles.";
    throw new CallError("profileNotAllowed", message, { status: 403 });
  }
}
