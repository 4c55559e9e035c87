/** The storage adapter of oidc-provider, backed by the encrypted store. */
import Provider, { type Adapter, type AdapterPayload, errors } from "oidc-provider";
import { getConsumedRecordKind, RECORD_KIND } from "../../storage/record-kinds.ts";
import { DAY_MS, type OAuthContext } from "./context.ts";

// Anyone may register a client, so its record is small, and expires soon unless a user connects through it.
const UNUSED_CLIENT_TTL_MS = DAY_MS;
const MAX_CLIENT_METADATA_CHARS = 4096;
/** How long after its first use a reused refresh token revokes its grant. Later, the token is only unknown. */
const REPLAY_DETECTION_WINDOW_MS = 7 * DAY_MS;
/** The record that marks a token as consumed outlives the token by this much, so that the token never looks unused. */
const CONSUMED_RECORD_MARGIN_MS = 60_000;
/** The limit per grant. It exists because each refresh adds records to the store. */
const MAX_REFRESHES_PER_MINUTE = 60;

/** Creates the adapter for the oidc-provider model named `kind`, which is also the kind of its stored records. */
export function createOidcAdapter(context: OAuthContext, kind: string): Adapter {
  const { encryptedStore, rateLimiter, grantTtlMs } = context;
  const returnUndefined = async (): Promise<undefined> => undefined;
  const isSingleUse = kind === RECORD_KIND.authorizationCode || kind === RECORD_KIND.refreshToken;
  const consumedKind = getConsumedRecordKind(kind);
  return {
    async upsert(id, payload, ttlSeconds) {
      // Sessions are not stored, so that an earlier consent in the same browser never skips the consent page.
      if (kind === "Session") return;
      if (kind !== RECORD_KIND.client)
        return encryptedStore.write(kind, id, payload, ttlSeconds ? ttlSeconds * 1000 : grantTtlMs);
      if (JSON.stringify(payload).length > MAX_CLIENT_METADATA_CHARS)
        throw new errors.InvalidClientMetadata("the metadata is larger than 4 KiB");
      return encryptedStore.write(kind, id, payload, UNUSED_CLIENT_TTL_MS);
    },
    async find(id) {
      const payload = await encryptedStore.read<AdapterPayload>(kind, id);
      return payload && isSingleUse ? { ...payload, consumed: await encryptedStore.read(consumedKind, id) } : payload;
    },
    async consume(id) {
      const payload = await encryptedStore.read<AdapterPayload>(kind, id);
      if (!payload) throw new errors.InvalidGrant("the code or token no longer exists");
      if (rateLimiter.throttleEvent(`refresh:${payload.grantId}`, MAX_REFRESHES_PER_MINUTE))
        throw new errors.SlowDown(`a grant may be refreshed at most ${MAX_REFRESHES_PER_MINUTE} times a minute`);
      const remainingMs = (payload.exp ?? 0) * 1000 - Date.now();
      const consumedAt = Math.floor(Date.now() / 1000);
      if (!(await encryptedStore.writeIfAbsent(consumedKind, id, consumedAt, remainingMs + CONSUMED_RECORD_MARGIN_MS)))
        throw new errors.InvalidGrant("the code or token was already used");
      if (remainingMs <= REPLAY_DETECTION_WINDOW_MS) return;
      // Shortens the TTL of both records, which are now needed only to detect a replay.
      await encryptedStore.write(kind, id, payload, REPLAY_DETECTION_WINDOW_MS);
      await encryptedStore.write(consumedKind, id, consumedAt, REPLAY_DETECTION_WINDOW_MS + CONSUMED_RECORD_MARGIN_MS);
    },
    destroy(id) {
      if (kind !== RECORD_KIND.grant) return encryptedStore.delete(kind, id);
      // Outside the revocation endpoint, oidc-provider destroys a grant because it has detected a replay.
      return context.grants.revokeBySecretId(id, Provider.ctx?.oidc.route === "revocation" ? "client" : "replay");
    },
    // Tokens need not be deleted: each is checked against its grant, and every revocation deletes the grant.
    revokeByGrantId: returnUndefined,
    findByUid: returnUndefined,
    findByUserCode: returnUndefined,
  };
}

/** Keeps the registered client `clientId` for a year beyond a new grant's lifetime, so that its user can connect again. */
export async function extendClientTtl({ encryptedStore, grantTtlMs }: OAuthContext, clientId: string): Promise<void> {
  const client = await encryptedStore.read(RECORD_KIND.client, clientId);
  if (client) await encryptedStore.write(RECORD_KIND.client, clientId, client, grantTtlMs + 365 * DAY_MS);
}
