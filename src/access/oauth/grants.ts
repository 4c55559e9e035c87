/** Lists and revokes OAuth grants. Every revocation, by the server or by the CLI, goes through `GrantRegistry.revoke`. */
import { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import { CallError } from "../../core/errors.ts";
import type { EncryptedStore } from "../../storage/encrypted-store.ts";
import { type GrantInfo, type GrantListing, type GrantMetadata, GrantRecords } from "../../storage/grant-records.ts";
import { RECORD_KIND } from "../../storage/record-kinds.ts";
import type { IdentityClaims } from "../authentication/claims.ts";
import { buildHashedKey } from "../authentication/principal.ts";
import type { RecordOAuthEvent, UpstreamGrant } from "./types.ts";

/** Who ended a grant, or `replay` for a reused token. The audit log stores it as `arguments.revokedBy`. */
export type GrantRevoker = "operator" | "user" | "client" | "api" | "replay";

/** Selects the grants that match every field that is set. `client` is a client's id or its name. */
export interface GrantFilter {
  subject?: string;
  organization?: string;
  client?: string;
}

export type GrantRevocationListener = (grant: GrantInfo) => void | Promise<void>;

/** The resolution of `lastUsedAt`. It bounds the store writes that calls cause. */
const LAST_USE_INTERVAL_MS = 60_000;

export class GrantRegistry {
  /** The `performance.now()` at which this process last revoked a grant. Anything read before then may be stale. */
  lastRevokedAt = 0;
  readonly records: GrantRecords;
  readonly #listeners: GrantRevocationListener[] = [];
  readonly #lastUseByGrantId = new LRUCache<string, number>({ max: 20_000 });

  constructor(
    private readonly encryptedStore: EncryptedStore,
    private readonly recordAuditEvent: RecordOAuthEvent,
    private readonly getLog: () => Logger,
  ) {
    this.records = new GrantRecords(encryptedStore);
  }

  /** Calls `listener` after each revocation by this process. An error that it throws is logged. Expiry calls no listener. */
  addRevocationListener(listener: GrantRevocationListener): void {
    this.#listeners.push(listener);
  }

  /** Stores the metadata of the grant `secretId`, which makes it visible to its user and selectable by a filter. */
  async register(
    secretId: string,
    upstreamGrant: UpstreamGrant,
    details: Pick<GrantMetadata, "clientName" | "isConsole" | "createdAt">,
  ): Promise<void> {
    await this.records.writeMetadata(secretId, { ...describeUpstreamGrant(upstreamGrant), ...details });
  }

  /** Returns the API credential of the grant `secretId`, or `undefined` if the grant has ended. */
  async loadUpstreamGrant(secretId: string): Promise<UpstreamGrant | undefined> {
    const id = this.records.getPublicId(secretId);
    const upstreamGrant = await this.encryptedStore.read<UpstreamGrant>(RECORD_KIND.upstreamGrant, secretId);
    if (!upstreamGrant || (await this.records.readMetadata(id))) return upstreamGrant;
    return (await this.#migrateGrant(secretId, upstreamGrant)) ? upstreamGrant : undefined;
  }

  /** Records a call under the grant `id`, at most once a minute. The call does not wait for the write, or fail with it. */
  recordUse(id: string, expiresAt: number): void {
    const now = Date.now();
    if (now - (this.#lastUseByGrantId.get(id) ?? 0) < LAST_USE_INTERVAL_MS) return;
    this.#lastUseByGrantId.set(id, now);
    this.records.writeLastUse(id, now, expiresAt).catch(() => {});
  }

  /** Lists the grants that match `filter`, and the grants of 0.2.0 whose user and client are not known yet. */
  list(filter: GrantFilter = {}): Promise<GrantListing> {
    return this.records.list((grant) => !hasMetadata(grant) || matchesFilter(grant, filter));
  }

  /**
   * Revokes `grant`, deletes its API credential, notifies the listeners and writes an audit entry. The entry comes
   * last, so that a failing audit log cannot prevent a revocation.
   */
  async revoke(grant: GrantInfo, revokedBy: GrantRevoker): Promise<void> {
    await this.records.deleteGrant(grant.id);
    this.lastRevokedAt = performance.now();
    await this.records.deleteDependentRecords(grant.id);
    for (const listener of this.#listeners) {
      try {
        await listener(grant);
      } catch (error) {
        this.getLog().error({ err: error, grantId: grant.id }, "Cannot delete the data of a revoked grant");
      }
    }
    const message = "An authorization code or refresh token was used twice, so its grant is revoked.";
    const error = revokedBy === "replay" ? new CallError("tokenReused", message) : undefined;
    const claims = { subject: grant.subject, organization: grant.organization, client: grant.clientId };
    this.recordAuditEvent("oauth/revoke", undefined, claims, error, { grantId: grant.id, revokedBy });
  }

  /** Revokes the grant `secretId`, which one of its tokens has supplied. An ended grant is not audited again. */
  async revokeBySecretId(secretId: string, revokedBy: GrantRevoker): Promise<void> {
    const id = this.records.getPublicId(secretId);
    const upstreamGrant = await this.encryptedStore.read<UpstreamGrant>(RECORD_KIND.upstreamGrant, secretId);
    try {
      if (await this.records.exists(id))
        await this.revoke({ id, ...(upstreamGrant && describeUpstreamGrant(upstreamGrant)) }, revokedBy);
    } finally {
      await this.encryptedStore.delete(RECORD_KIND.upstreamGrant, secretId);
    }
  }

  /**
   * Revokes the grants that match `filter` for the operator. The user and the client of a grant of 0.2.0 can be
   * decrypted only with its token, so `filter` is also stored, and ends a matching grant before its next use.
   * Resolves to the revoked grants, and to the number of grants for which the decision is deferred in that way.
   */
  async revokeMatching(filter: GrantFilter): Promise<{ revokedGrants: GrantInfo[]; deferredCount: number }> {
    let { grants } = await this.list(filter);
    const unknownGrants = grants.filter((grant) => !hasMetadata(grant));
    if (unknownGrants.length > 0) {
      const lastExpiry = unknownGrants.reduce((latest, { expiresAt = 0 }) => Math.max(latest, expiresAt), 0);
      const ttlMs = lastExpiry - Date.now() + LAST_USE_INTERVAL_MS;
      await this.encryptedStore.write(RECORD_KIND.deferredRevocation, serializeFilter(filter), true, ttlMs);
      // A grant may have been migrated between the listing and the write.
      ({ grants } = await this.list(filter));
    }
    const revokedGrants = grants.filter(hasMetadata);
    // One failure, such as that of the audit log, must not leave the other grants active.
    const outcomes = await Promise.allSettled(revokedGrants.map((grant) => this.revoke(grant, "operator")));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
    const deferredCount = grants.length - revokedGrants.length;
    if (deferredCount > 0) {
      const details = { revokedBy: "operator", deferredCount };
      this.recordAuditEvent("oauth/revoke", undefined, filter satisfies Partial<IdentityClaims>, undefined, details);
    }
    return { revokedGrants, deferredCount };
  }

  /** Writes the metadata that a grant of 0.2.0 lacks. Returns false, and deletes its credential, if it was revoked. */
  async #migrateGrant(secretId: string, upstreamGrant: UpstreamGrant): Promise<boolean> {
    const { encryptedStore } = this;
    const { subject, organization, clientId } = describeUpstreamGrant(upstreamGrant);
    const grantRecord = await encryptedStore.read<{ iat: number }>(RECORD_KIND.grant, secretId);
    const client = await encryptedStore.read<{ client_name?: string }>(RECORD_KIND.client, clientId);
    const clientName = client?.client_name;
    const filters = [undefined, clientId, clientName].flatMap((client) => [
      { client },
      { client, subject },
      { client, subject, organization },
    ]);
    const hasDeferredRevocation = async (): Promise<boolean> => {
      const reads = filters.map((filter) =>
        encryptedStore.read(RECORD_KIND.deferredRevocation, serializeFilter(filter)),
      );
      return (await Promise.all(reads)).includes(true);
    };
    if (grantRecord && !(await hasDeferredRevocation())) {
      await this.register(secretId, upstreamGrant, { clientName, isConsole: false, createdAt: grantRecord.iat * 1000 });
      // A revocation that ran during the write has not seen the metadata.
      if (!(await hasDeferredRevocation())) return true;
    }
    await this.revokeBySecretId(secretId, "operator");
    return false;
  }
}

export function hasMetadata(grant: GrantInfo): boolean {
  return grant.subject !== undefined;
}

function describeUpstreamGrant({
  holder: { subject, organization, client = "" },
  account,
  tenant,
  until,
}: UpstreamGrant): Omit<GrantMetadata, "isConsole" | "createdAt"> {
  // Without `identity`, the audit log names the holder of an API key in the same way.
  const subjectLabel = subject ?? `token:${account.slice(0, 12)}`;
  return {
    subject: subjectLabel,
    organization,
    // A subject is unique only within its organization or tenant. A key identifies its holder in every tenant.
    ownerKey: buildHashedKey("owner", subjectLabel, subject === undefined ? null : (organization ?? tenant)),
    clientId: client,
    expiresAt: until,
  };
}

function matchesFilter(grant: GrantInfo, { subject, organization, client }: GrantFilter): boolean {
  return (
    (subject === undefined || subject === grant.subject) &&
    (organization === undefined || organization === grant.organization) &&
    (client === undefined || client === grant.clientId || client === grant.clientName)
  );
}

/** Returns the id of the record of a deferred revocation. Part of the stored format. */
function serializeFilter({ subject, organization, client }: GrantFilter): string {
  return JSON.stringify([subject, organization, client]);
}
