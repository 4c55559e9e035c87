/**
 * Encrypts each record with a key derived from its id, and stores it under a hash of that id. The ids are tokens, and
 * a token's record contains the id of the API credential, so a copy of the store reveals no credential without a token.
 */
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from "node:crypto";
import type { KeyValueStore } from "./store.ts";

// A stored value is base64url(IV, ciphertext, authentication tag). The layout and these three constants are part of
// the stored format.
const CIPHER_ALGORITHM = "aes-256-gcm";
const IV_BYTES = 12;
const AUTH_TAG_BYTES = 16;

// The HMAC labels are part of the stored format: changing either one loses every OAuth grant.
const STORAGE_KEY_LABEL = "place";
const ENCRYPTION_KEY_LABEL = "key";

export function generateRandomId(): string {
  return randomBytes(32).toString("base64url");
}

export class EncryptedStore {
  readonly #secret: string;

  constructor(
    readonly store: KeyValueStore,
    secret: string,
  ) {
    this.#secret = secret;
  }

  async read<Value>(kind: string, id: string): Promise<Value | undefined> {
    const storedText = await this.store.get(this.getStorageKey(kind, id));
    return storedText === undefined ? undefined : (this.decryptValue(kind, id, storedText) as Value);
  }

  /** Returns a function that checks whether the record exists, without deriving its storage key on every check. */
  createExistenceCheck(kind: string, id: string): () => Promise<boolean> {
    const storageKey = this.getStorageKey(kind, id);
    return async () => (await this.store.get(storageKey)) !== undefined;
  }

  write(kind: string, id: string, value: unknown, ttlMs?: number): Promise<void> {
    return this.store.set(this.getStorageKey(kind, id), this.encryptValue(kind, id, value), clampTtl(ttlMs));
  }

  /** Writes the record only if it does not exist. Among concurrent writers, exactly one gets `true`. */
  writeIfAbsent(kind: string, id: string, value: unknown, ttlMs?: number): Promise<boolean> {
    return this.store.setIfAbsent(this.getStorageKey(kind, id), this.encryptValue(kind, id, value), clampTtl(ttlMs));
  }

  delete(kind: string, id: string): Promise<void> {
    return this.store.delete(this.getStorageKey(kind, id));
  }

  encryptValue(kind: string, id: string, value: unknown): string {
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv(CIPHER_ALGORITHM, this.#deriveKey(ENCRYPTION_KEY_LABEL, kind, id), iv);
    const bytes = Buffer.concat([iv, cipher.update(JSON.stringify(value)), cipher.final(), cipher.getAuthTag()]);
    return bytes.toString("base64url");
  }

  decryptValue(kind: string, id: string, storedText: string): unknown {
    const bytes = Buffer.from(storedText, "base64url");
    const key = this.#deriveKey(ENCRYPTION_KEY_LABEL, kind, id);
    const iv = bytes.subarray(0, IV_BYTES);
    const decipher = createDecipheriv(CIPHER_ALGORITHM, key, iv, { authTagLength: AUTH_TAG_BYTES });
    decipher.setAuthTag(bytes.subarray(-AUTH_TAG_BYTES));
    const ciphertext = bytes.subarray(IV_BYTES, -AUTH_TAG_BYTES);
    return JSON.parse(Buffer.concat([decipher.update(ciphertext), decipher.final()]).toString());
  }

  /** The key layout is part of the stored format. */
  getStorageKey(kind: string, id: string): string {
    return `${kind}:${this.#deriveKey(STORAGE_KEY_LABEL, kind, id).toString("base64url")}`;
  }

  /** The HMAC input is part of the stored format. */
  #deriveKey(label: string, kind: string, id: string): Buffer {
    return createHmac("sha256", this.#secret)
      .update(JSON.stringify([label, kind, id]))
      .digest();
  }
}

/** Raises a negative `ttlMs`, computed from an expiry time in the past, to 1 ms. Redis rejects a negative TTL. */
function clampTtl(ttlMs: number | undefined): number | undefined {
  return ttlMs && Math.max(1, ttlMs);
}
