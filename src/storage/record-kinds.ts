/**
 * The kinds of record in the encrypted store. Every value is part of the stored format: it prefixes the storage key and
 * is an input of the key derivation, so changing one makes the existing records of that kind unreachable.
 */
export const RECORD_KIND = {
  // The model names of oidc-provider, which also stores `Interaction` records.
  accessToken: "AccessToken",
  authorizationCode: "AuthorizationCode",
  client: "Client",
  grant: "Grant",
  refreshToken: "RefreshToken",
  // Vitrine's own records.
  deferredRevocation: "DeferredRevocation",
  grantLastUse: "GrantLastUse",
  grantMetadata: "GrantMetadata",
  pendingAuthorization: "Departure",
  providerKeys: "Keys",
  refreshLock: "Lock",
  upstreamGrant: "Connection",
} as const;

/** Returns the kind of the record that marks a single-use token of `kind` as consumed. Part of the stored format. */
export function getConsumedRecordKind(kind: string): string {
  return `Used${kind}`;
}
