import type { CallError } from "../../core/errors.ts";
import type { IdentityClaims } from "../authentication/claims.ts";
import type { TenantHeaders } from "../authentication/principal.ts";
import type { UpstreamTokens } from "./upstream-tokens.ts";

/** The API credential of one grant. Every field name, including those in `holder`, is part of the stored format. */
export interface UpstreamGrant extends UpstreamTokens {
  /** The key that rate limits count under. All grants created with one API key have the same account. */
  account: string;
  /** The user who signed in, and their OAuth client. Roles are not stored, but looked up at `identity.path`. */
  holder: Partial<Pick<IdentityClaims, "subject" | "organization" | "client">>;
  /** The tenant headers entered on the consent page, since few MCP clients can send a header. */
  tenant: TenantHeaders;
  /** The `Date.now()` at which the grant expires. */
  until: number;
}

/**
 * Writes a sign-in or a revocation to the audit log, with `details` as the entry's arguments. The values of `method`
 * are part of the stored format.
 */
export type RecordOAuthEvent = (
  method: "oauth/sign-in" | "oauth/revoke",
  account: string | undefined,
  claims: Partial<IdentityClaims>,
  error?: CallError,
  details?: Record<string, string | number>,
) => void;
