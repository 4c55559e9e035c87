/** passthrough mode: the caller sends the API's own token, and Vitrine forwards it. */
import { isBearerScheme } from "../../core/authorization-header.ts";
import type { UnverifiedTokenGate } from "../rate-limit/unverified-token-gate.ts";
import {
  type Authenticator,
  buildHashedKey,
  computeSha256,
  getRequestCredential,
  type Principal,
} from "./principal.ts";
import type { IdentityVerifier } from "./userinfo.ts";

export function createPassthroughAuthenticator(
  verifyIdentity: IdentityVerifier,
  unverifiedTokenGate: UnverifiedTokenGate,
): Authenticator {
  return {
    authenticate(token, tenantHeaders, headers) {
      const scheme = getRequestCredential(headers)?.scheme ?? "Bearer";
      // The scheme may select another user, so it is part of the id. It is not part of the account, or each scheme
      // would get its own rate limit.
      const account = computeSha256(token);
      const principal: Principal = {
        id: isBearerScheme(scheme) ? account : buildHashedKey("scheme", scheme, token),
        accounts: [account],
        isTokenVerified: unverifiedTokenGate.isVerified(account),
        permissions: [],
        credential: { getRequestAuth: () => ({ token, scheme, isCallerSupplied: true }) },
      };
      return verifyIdentity(principal, tenantHeaders);
    },
    acceptsAnyScheme: true,
    signInHint: 'Send the API\'s token as "Authorization: Bearer …", under the API\'s own scheme, or as "X-Api-Key".',
  };
}
