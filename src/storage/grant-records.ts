/**
 * Addresses the records of an OAuth grant by its public id, which is the hash in its storage key. The grant's secret
 * id decrypts the API credential and is stored only in its tokens, so nothing here can reveal a credential.
 */
import type { EncryptedStore } from "./encrypted-store.ts";
import { RECORD_KIND } from "./record-kinds.ts";

/** What is known about a grant without one of its tokens. The field names are part of the stored format. */
export interface GrantMetadata {
  /** The user, as the audit log names them. */
  subject: string;
  organization?: string;
  /** A hash that is equal for all grants of one user. */
  ownerKey: string;
  clientId: string;
  clientName?: string;
  /** True if the authorization code was sent to Vitrine's own console. */
  isConsole: boolean;
  /** A `Date.now()` value, as are `expiresAt` and `lastUsedAt`. */
  createdAt: number;
  expiresAt: number;
}

/** A grant that 0.2.0 stored has only `id` and `expiresAt`, until one of its tokens is used. */
export interface GrantInfo extends Partial<GrantMetadata> {
  /** The public id: 64 hexadecimal digits. */
  id: string;
  lastUsedAt?: number;
}

interface StoredGrantMetadata extends GrantMetadata {
  /** The storage key of the API credential, which is enough to delete it but not to decrypt it. */
  credentialKey: string;
}

export interface GrantListing {
  grants: GrantInfo[];
  /** The number of grants that were stored for another API origin or under another `auth.secret`. */
  foreignCount: number;
}

const GRANT_KEY_PREFIX = `${RECORD_KIND.grant}:`;
const GRANT_ID_PATTERN = /^[\da-f]{64}$/;
const LIST_BATCH_SIZE = 200;

export class GrantRecords {
  constructor(private readonly encryptedStore: EncryptedStore) {}

  getPublicId(secretId: string): string {
    return parseGrantKey(this.encryptedStore.getStorageKey(RECORD_KIND.grant, secretId));
  }

  /** Returns whether the grant `id` exists. It costs one store read. */
  async exists(id: string): Promise<boolean> {
    return GRANT_ID_PATTERN.test(id) && (await this.encryptedStore.store.get(buildGrantKey(id))) !== undefined;
  }

  /** Returns the metadata of the grant `id`. Returns `null` if it was encrypted with another secret. */
  async readMetadata(id: string): Promise<StoredGrantMetadata | undefined | null> {
    const storedText = await this.encryptedStore.store.get(buildMetadataKey(id));
    if (storedText === undefined) return undefined;
    try {
      return this.encryptedStore.decryptValue(RECORD_KIND.grantMetadata, id, storedText) as StoredGrantMetadata;
    } catch {
      return null;
    }
  }

  writeMetadata(secretId: string, metadata: GrantMetadata): Promise<void> {
    const id = this.getPublicId(secretId);
    const credentialKey = this.encryptedStore.getStorageKey(RECORD_KIND.upstreamGrant, secretId);
    const storedText = this.encryptedStore.encryptValue(RECORD_KIND.grantMetadata, id, { ...metadata, credentialKey });
    return this.encryptedStore.store.set(buildMetadataKey(id), storedText, getRecordTtlMs(metadata.expiresAt));
  }

  /** The time has a record of its own, so that writing it cannot recreate the metadata of a revoked grant. */
  writeLastUse(id: string, lastUsedAt: number, expiresAt: number): Promise<void> {
    return this.encryptedStore.write(RECORD_KIND.grantLastUse, id, lastUsedAt, getRecordTtlMs(expiresAt));
  }

  /** Lists the active grants, oldest first. Only those for which `predicate` is true are returned. */
  async list(predicate: (grant: GrantInfo) => boolean = () => true): Promise<GrantListing> {
    const storedKeys = await this.encryptedStore.store.listKeys(GRANT_KEY_PREFIX);
    const listing: GrantListing = { grants: [], foreignCount: 0 };
    for (let start = 0; start < storedKeys.length; start += LIST_BATCH_SIZE) {
      const reads = storedKeys.slice(start, start + LIST_BATCH_SIZE).map(async ({ key, expiresAt }) => {
        const id = parseGrantKey(key);
        const metadata = await this.readMetadata(id);
        if (metadata === null) return void listing.foreignCount++;
        const { credentialKey: _credentialKey, ...fields } = metadata ?? { credentialKey: undefined };
        const grant: GrantInfo = { id, expiresAt, ...fields };
        if (!predicate(grant)) return;
        grant.lastUsedAt = await this.encryptedStore.read(RECORD_KIND.grantLastUse, id);
        listing.grants.push(grant);
      });
      await Promise.all(reads);
    }
    listing.grants.sort((left, right) => (left.createdAt ?? 0) - (right.createdAt ?? 0));
    return listing;
  }

  /** Deletes the grant `id`, which invalidates its access and refresh tokens. */
  deleteGrant(id: string): Promise<void> {
    return this.encryptedStore.store.delete(buildGrantKey(id));
  }

  /** Deletes the API credential, the metadata and the time of last use of the grant `id`. */
  async deleteDependentRecords(id: string): Promise<void> {
    const { store } = this.encryptedStore;
    const metadata = await this.readMetadata(id);
    if (metadata) await store.delete(metadata.credentialKey);
    await Promise.all([store.delete(buildMetadataKey(id)), this.encryptedStore.delete(RECORD_KIND.grantLastUse, id)]);
  }
}

function buildGrantKey(id: string): string {
  return GRANT_KEY_PREFIX + Buffer.from(id, "hex").toString("base64url");
}

function parseGrantKey(key: string): string {
  return Buffer.from(key.slice(GRANT_KEY_PREFIX.length), "base64url").toString("hex");
}

/** The key does not depend on the store's secret, so that a grant of another API can be told from one of 0.2.0. */
function buildMetadataKey(id: string): string {
  return `${RECORD_KIND.grantMetadata}:${id}`;
}

/** Outlives the grant by a minute, so that an active grant never lacks its metadata. */
function getRecordTtlMs(expiresAt: number): number {
  return Math.max(0, expiresAt - Date.now()) + 60_000;
}
