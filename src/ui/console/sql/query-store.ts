/** One user's history and named queries. They are kept in `localStorage`, encrypted with a key from the server. */
import { decodeBase64, encodeBase64 } from "../base64.ts";

export interface StoredQuery {
  /** The JSON of the arguments of `sql.query`. */
  argsJson: string;
  /** When it was run or saved, in ISO 8601. */
  time: string;
  name?: string;
}

/** It is part of the stored format, as are `STORAGE_KEY_PREFIX` and the layout base64(IV, AES-GCM ciphertext). */
export interface StoredQueries {
  /** The most recent first. */
  history: StoredQuery[];
  named: StoredQuery[];
}

export interface QueryStore {
  /** False if the queries last only as long as the page. */
  isPersistent: boolean;
  read(): Promise<StoredQueries>;
  /** Replaces the stored queries with the result of `change`. Rejects if the browser cannot store it. */
  update(change: (queries: StoredQueries) => StoredQueries): Promise<void>;
}

const STORAGE_KEY_PREFIX = "vitrine.queries.";
const IV_BYTES = 12;
const NO_QUERIES: StoredQueries = { history: [], named: [] };

export function createMemoryQueryStore(): QueryStore {
  let queries = NO_QUERIES;
  return {
    isPersistent: false,
    read: async () => queries,
    async update(change) {
      queries = change(queries);
    },
  };
}

/** Opens the queries that `keyBase64` encrypts. Rejects if the browser has no storage, or the page is not a secure context. */
export async function openEncryptedQueryStore(keyBase64: string): Promise<QueryStore> {
  const keyBytes = decodeBase64(keyBase64);
  const key = await crypto.subtle.importKey("raw", keyBytes, "AES-GCM", false, ["encrypt", "decrypt"]);
  const keyDigest = new Uint8Array(await crypto.subtle.digest("SHA-256", keyBytes));
  const storageKey = STORAGE_KEY_PREFIX + encodeBase64(keyDigest.slice(0, 12));
  const storage = localStorage;

  async function read(): Promise<StoredQueries> {
    try {
      const bytes = decodeBase64(storage.getItem(storageKey) ?? "");
      const plaintext = await crypto.subtle.decrypt(
        { name: "AES-GCM", iv: bytes.slice(0, IV_BYTES) },
        key,
        bytes.slice(IV_BYTES),
      );
      return JSON.parse(new TextDecoder().decode(plaintext));
    } catch {
      // The item is absent or damaged.
      return NO_QUERIES;
    }
  }

  async function update(change: (queries: StoredQueries) => StoredQueries): Promise<void> {
    // The lock keeps two tabs from overwriting each other's changes.
    await navigator.locks.request(storageKey, async () => {
      const iv = crypto.getRandomValues(new Uint8Array(IV_BYTES));
      const plaintext = new TextEncoder().encode(JSON.stringify(change(await read())));
      const ciphertext = new Uint8Array(await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, plaintext));
      // The IV's length is a multiple of three, so its base64 has no padding.
      storage.setItem(storageKey, encodeBase64(iv) + encodeBase64(ciphertext));
    });
  }

  return { isPersistent: true, read, update };
}
