import { join, resolve } from "node:path";
import { SetupError } from "../../core/errors.ts";
import type { Count } from "../../core/units.ts";
import { type AuthSettings, validateAuthSettings } from "./auth.ts";

export interface AccessSettingsFile {
  /** How callers are authenticated. */
  auth?: AuthSettings;
  /** The API endpoint that returns the current user, and the response fields that identify the caller. */
  identity?: IdentitySettings;
  /** Tool name patterns, keyed by role. A caller may use the tools that any of their roles allows. */
  roles?: Record<string, string[]>;
  /** Tool name patterns, keyed by scope. A caller may use the tools that any of their scopes allows. */
  scopes?: Record<string, string[]>;
  /** Agents, keyed by the id sent in `X-Agent-Id`. An agent further restricts the tools that its caller may use. */
  agents?: Record<string, AgentSettings>;
  /** The audit log, which records every call. */
  audit?: Partial<AuditSettings>;
  /** A directory for the embedded store, or a `redis://` URL to share limits and OAuth grants between replicas. The default is the state directory. */
  store?: string;
}

/** The response fields or token claims that identify a caller. Nested names are dotted. */
export interface IdentityClaimPaths {
  /**
   * The field that identifies the caller. Nested fields are dotted, such as `data.user.id`.
   * @default "id"
   */
  subject?: string;
  /**
   * The field that contains the caller's organization.
   * @default "organization"
   */
  organization?: string;
  /**
   * The field that contains the caller's roles.
   * @default "roles"
   */
  roles?: string;
  /**
   * The field that contains the caller's scopes.
   * @default "scopes"
   */
  scopes?: string;
}

export interface IdentitySettings extends IdentityClaimPaths {
  /**
   * The path of the GET endpoint, relative to the API's URL, such as `/me`. It need not be exposed as a tool.
   * @pattern ^/[!-~]*$
   */
  path: string;
  /**
   * How long a caller's identity is cached, in seconds.
   * @default 30
   * @asType integer
   * @minimum 0
   * @maximum 3600
   */
  cacheSeconds?: number;
}

export interface AgentSettings {
  /** Name patterns of the tools that the agent may use. Without any, the agent can call nothing. */
  tools?: string[];
  /**
   * With `false`, every call by the agent is rejected.
   * @default true
   */
  active?: boolean;
  /** Callers with one of these subjects are always treated as this agent, with or without `X-Agent-Id`. */
  subject?: string | string[];
  /** Callers that use one of these OAuth client ids are always treated as this agent. */
  client?: string | string[];
}

export interface AuditSettings {
  /** The path of the log file. The default is `audit.jsonl` in the state directory. */
  path: string;
  /** The size at which the log is rotated, in MB. */
  maxMb: Count;
  /** The number of rotated log files to keep. */
  keep: Count;
}

export interface AccessLimits {
  /** The maximum number of calls per minute for one caller. */
  callsPerMinute: Count;
  /** The maximum number of calls per minute for one organization. It applies to callers whose organization is verified. */
  organizationCallsPerMinute: Count;
  /** The maximum number of calls per minute for one caller and tool: one number for every tool, or numbers keyed by pattern, such as `{sql.query: 10}`. */
  toolCallsPerMinute?: Count | Record<string, Count>;
  /** The maximum number of API requests for one caller in any 24 hours. */
  requestsPerDay?: Count;
  /** The maximum number of HTTP requests in flight. Above it, the server responds with 503 immediately. */
  callsAtOnce: Count;
}

export const DEFAULT_ACCESS_LIMITS: AccessLimits = {
  callsPerMinute: 120,
  organizationCallsPerMinute: 600,
  callsAtOnce: 1024,
};

export interface AccessSettings extends Pick<AccessSettingsFile, "identity" | "roles" | "scopes" | "agents"> {
  auth: AuthSettings;
  audit: AuditSettings;
  /** An absolute directory path, or a Redis URL. */
  store: string;
  /** Whether the settings file sets `upstream.forwardHeaders`, as opposed to using the default. */
  hasExplicitForwardHeaders: boolean;
  /** Identifies the API that OAuth grants belong to, instead of its origin. The demo sets it because its API's port changes on each start. */
  realm?: string;
}

export function isRedisUrl(store: string): boolean {
  return /^rediss?:\/\//i.test(store);
}

export function resolveAccessSettings(
  settingsFile: AccessSettingsFile & { upstream?: { forwardHeaders?: string[] } },
  baseDirectory: string,
  stateDir: string,
): AccessSettings {
  const { auth = { mode: "passthrough" }, identity, roles, scopes, agents, store = stateDir } = settingsFile;
  validateAuthSettings(auth);
  assertRulesEnforceable({ ...settingsFile, auth });
  if (isRedisUrl(store) ? !URL.canParse(store) : store.includes("://")) {
    throw new SetupError(
      "invalidSetting",
      "store must be a directory, or a URL that starts with redis:// or rediss://.",
    );
  }
  return {
    auth,
    identity,
    roles,
    scopes,
    agents,
    audit: {
      maxMb: 100,
      keep: 10,
      ...settingsFile.audit,
      path: resolve(baseDirectory, settingsFile.audit?.path ?? join(stateDir, "audit.jsonl")),
    },
    store: isRedisUrl(store) ? store : resolve(baseDirectory, store),
    hasExplicitForwardHeaders: settingsFile.upstream?.forwardHeaders !== undefined,
  };
}

/**
 * Throws if `roles`, `scopes` or an agent depends on a claim that neither `auth` nor `identity` verifies.
 * Such a rule would reject every caller, or apply to none.
 */
function assertRulesEnforceable({
  auth,
  identity,
  roles,
  scopes,
  agents = {},
}: AccessSettingsFile & { auth: AuthSettings }): void {
  if (auth.mode === "jwt") return;
  const throwUnverifiedClaim = (settingKey: string, claimName: string): never => {
    throw new SetupError(
      "missingSetting",
      `${settingKey} needs each caller's verified ${claimName}. Set identity.path, or auth.mode: jwt.`,
    );
  };
  if (roles && !identity) throwUnverifiedClaim("roles", "roles");
  if (scopes && !identity && auth.mode !== "oauth") throwUnverifiedClaim("scopes", "scopes");
  for (const [name, { subject, client }] of Object.entries(agents)) {
    if (subject !== undefined && !identity) throwUnverifiedClaim(`agents.${name}.subject`, "subject");
    if (client !== undefined && auth.mode === "passthrough") {
      throw new SetupError(
        "conflictingSettings",
        `agents.${name}.client needs auth.mode oauth or jwt: passthrough mode does not identify OAuth clients.`,
      );
    }
  }
}
