/** One caller's part of the blob store. Its names and contents reveal nothing without that caller's key. */
import { createHmac, type webcrypto } from "node:crypto";
import { promisify } from "node:util";
import { brotliCompress, brotliDecompress, constants } from "node:zlib";
import type { Caller } from "../../core/caller.ts";
import type { Settings } from "../../settings/settings.ts";
import { LOCK_TTL_MS } from "./backend.ts";
import { decryptBlob, encryptBlob, importBlobKey } from "./blob-cipher.ts";
import { type BlobStore, getGrantPrefix } from "./blob-store.ts";

/** Identifies a blob of one caller. `kind` consists of letters, and is stored as plain text. `key` is stored as a hash. */
export interface BlobId {
  kind: string;
  key: string;
}

const BROTLI_OPTIONS = { params: { [constants.BROTLI_PARAM_QUALITY]: 1 }, chunkSize: 128 * 1024 };
const compressBrotli = promisify(brotliCompress);
const decompressBrotli = promisify(brotliDecompress);

/** Compresses `bytes` in the thread pool, with Brotli's fast mode. */
export async function compressBytes(bytes: Uint8Array): Promise<Buffer> {
  // `Buffer.from` copies the result, so that the compressor's larger output buffer can be freed.
  return Buffer.from(await compressBrotli(bytes, BROTLI_OPTIONS));
}

export function decompressBytes(bytes: Uint8Array): Promise<Buffer> {
  return decompressBrotli(bytes, { chunkSize: 1024 * 1024 });
}

/**
 * Opens the blobs that `caller` has for the API of `settings`. The key derives from the token that the caller sent.
 * If the API gets another token, it derives from the stored credential or `auth.secret`, and from the verified identity.
 */
export async function openCallerBlobs(store: BlobStore, settings: Settings, caller: Caller): Promise<CallerBlobs> {
  const { url, headers, profile, auth: storedAuth } = settings.upstream;
  const requestAuth = await caller.credential?.getRequestAuth();
  const secrets = [requestAuth?.isCallerSupplied && requestAuth.token, storedAuth, settings.auth.secret];
  const callerSecret = createHmac("sha256", JSON.stringify(secrets))
    .update(JSON.stringify([caller.identityKey, caller.tenantHeaders, profile, url, headers]))
    .digest();
  const encryptionKey = await importBlobKey(deriveBytes(callerSecret, "encryption"));
  const grantPrefix = caller.grantId === undefined ? "" : getGrantPrefix(caller.grantId);
  return new CallerBlobs(store, callerSecret, encryptionKey, grantPrefix);
}

function deriveBytes(secret: Buffer, ...labels: string[]): Buffer {
  return createHmac("sha256", secret).update(JSON.stringify(labels)).digest();
}

/** No method rejects. A blob that cannot be read counts as absent. */
export class CallerBlobs {
  /** Begins the name of each blob of this caller. */
  readonly prefix: string;
  readonly #secret: Buffer;
  readonly #encryptionKey: webcrypto.CryptoKey;

  constructor(
    readonly store: BlobStore,
    secret: Buffer,
    encryptionKey: webcrypto.CryptoKey,
    grantPrefix: string,
  ) {
    this.#secret = secret;
    this.#encryptionKey = encryptionKey;
    this.prefix = `${grantPrefix}${deriveBytes(secret, "prefix").toString("hex", 0, 16)}.`;
  }

  /** Returns the bytes that `write` stored under `id`. */
  read(id: BlobId): Promise<Buffer | undefined> {
    return this.#readByName(this.#getName(id));
  }

  /** Encrypts and stores `bytes`, which should be compressed already. Returns whether they were stored. */
  async write(id: BlobId, bytes: Uint8Array): Promise<boolean> {
    const name = this.#getName(id);
    const { store } = this;
    const writeBlob = async (): Promise<boolean> =>
      store.write(name, await encryptBlob(this.#encryptionKey, name, bytes));
    return (await store.runTask(writeBlob)) ?? false;
  }

  /** Returns the value that `writeJson` stored under `id`. */
  async readJson<Value>(id: BlobId): Promise<Value | undefined> {
    return this.#parseJson<Value>(await this.read(id));
  }

  /** Compresses, encrypts and stores `value`. API data in it must be a string, because `JSON.parse` rounds numbers. */
  async writeJson(id: BlobId, value: unknown): Promise<boolean> {
    const writeValue = async (): Promise<boolean> =>
      this.write(id, await compressBytes(Buffer.from(JSON.stringify(value))));
    return (await this.store.runTask(writeValue)) ?? false;
  }

  /** Returns every value of `kind` that `writeJson` stored. */
  async listJson<Value>(kind: string): Promise<Value[]> {
    const values: Value[] = [];
    for (const { name } of (await this.store.runTask(() => this.store.backend.list(`${this.prefix}${kind}.`))) ?? []) {
      const value = await this.#parseJson<Value>(await this.#readByName(name));
      if (value !== undefined) values.push(value);
    }
    return values;
  }

  /** Marks a blob as used, which postpones its eviction. Returns whether it exists. */
  async touch(id: BlobId): Promise<boolean> {
    return (await this.store.runTask(() => this.store.backend.touch(this.#getName(id)))) ?? false;
  }

  async delete(id: BlobId): Promise<void> {
    await this.store.runTask(() => this.store.backend.delete(this.#getName(id)));
  }

  /**
   * Takes the lock `id` among all processes that share the store, and returns the function that releases it. Returns
   * `undefined` if another holder has it. If the store fails, the lock counts as taken, so that work can go on.
   */
  async tryLock(id: BlobId): Promise<(() => Promise<void>) | undefined> {
    const { store } = this;
    const name = this.#getName(id);
    if ((await store.runTask(() => store.backend.acquireLock(name))) === false) return undefined;
    const timer = setInterval(() => void store.runTask(() => store.backend.renewLock(name)), LOCK_TTL_MS / 5).unref();
    return async () => {
      clearInterval(timer);
      await store.runTask(() => store.backend.releaseLock(name));
    };
  }

  #getName({ kind, key }: BlobId): string {
    return `${this.prefix}${kind}.${deriveBytes(this.#secret, "name", key).toString("hex", 0, 16)}`;
  }

  #readByName(name: string): Promise<Buffer | undefined> {
    return this.store.runTask(async () => {
      const blob = await this.store.backend.read(name);
      return blob && decryptBlob(this.#encryptionKey, name, blob);
    });
  }

  async #parseJson<Value>(bytes: Buffer | undefined): Promise<Value | undefined> {
    return bytes && this.store.runTask(async () => JSON.parse((await decompressBrotli(bytes)).toString()) as Value);
  }
}
