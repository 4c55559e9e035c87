/** The token and headers that authenticate one upstream request. */
export interface RequestAuth {
  /** Sent as a bearer token, or in the location that the spec's security scheme defines for an API key. */
  token?: string;
  /** The scheme under which the caller sent `token`, such as `Basic`, or "" for none. The default is `Bearer`. */
  scheme?: string;
  /** What precedes `token` in its header, if that was detected from the API's responses. */
  prefix?: string;
  headers?: Record<string, string>;
  /** Additional strings to redact from results and logs. `token` is redacted without being listed here. */
  secrets?: string[];
  /** True if the caller supplied `token`. Response data that repeats it then discloses nothing to that caller. */
  isCallerSupplied?: boolean;
}

/** A source of `RequestAuth`, such as a fixed token, a login session or an OAuth grant. */
export interface ApiCredential {
  getRequestAuth(): RequestAuth | Promise<RequestAuth>;
  /** Handles an upstream 401 for `rejectedAuth`. Resolves to true if the request should be retried with new auth. */
  renew?(rejectedAuth: RequestAuth): Promise<boolean>;
  close?(): Promise<void>;
}

/** A tool allowlist that comes from a role, an OAuth scope or an agent. */
export interface Permission {
  allowsTool(toolName: string): boolean;
  /** Names the subject of the allowlist in error messages, such as `the role "clerk"`. */
  subjectLabel: string;
  /** Returns the OAuth scope that would allow `toolName`, if a client can request one. */
  findRequiredScope?(toolName: string): string | undefined;
}

/** The identity, credential and permissions of whoever makes a call. */
export interface Caller {
  /** A hash of the caller's identity and tenant. All per-caller state is keyed by it. */
  identityKey: string;
  /** The rate limit keys. The first does not depend on any header, and also identifies the caller in the audit log. */
  accounts: string[];
  /**
   * True if the caller is local, has a verified identity, or holds a token that the API accepted recently. Otherwise
   * the token may be arbitrary text.
   */
  isTokenVerified: boolean;
  /** Returns `text` with the caller's token masked. */
  redactToken?(text: string): string;
  /** The caller's own upstream credential. If it is absent, the stored credential is used. */
  credential?: ApiCredential;
  /** The headers that `upstream.forwardHeaders` copies from the caller's request. */
  tenantHeaders: Record<string, string>;
  /** True on stdio, on the command line, and under `--trust-local`. */
  isLocal: boolean;
  /** A tool is allowed only if every permission allows it. */
  permissions: Permission[];
  /** `subject`, `organization` and `roles` are set only from verified claims. */
  subject?: string;
  organization?: string;
  roles?: string[];
  /** The OAuth client id. */
  client?: string;
  /** The public id of the OAuth grant that the caller's token belongs to: 64 hexadecimal digits, and not a secret. */
  grantId?: string;
  agent?: string;
}
