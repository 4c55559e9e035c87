/** Encrypts blobs with AES-256-GCM. The Web Crypto API runs in the thread pool, so a large blob blocks no call. */
import { randomBytes, subtle, type webcrypto } from "node:crypto";

/**
 * A blob is this version as one byte, the IV, the ciphertext and the authentication tag. A blob of another version
 * counts as absent. Increase it when the layout or the content of any kind of blob changes.
 */
export const BLOB_FORMAT_VERSION = 1;
const IV_BYTES = 12;

export function importBlobKey(keyBytes: Buffer): Promise<webcrypto.CryptoKey> {
  return subtle.importKey("raw", keyBytes, "AES-GCM", false, ["encrypt", "decrypt"]);
}

/** Encrypts `plaintext`. `name` is authenticated, so that a blob cannot be read under another name. */
export async function encryptBlob(key: webcrypto.CryptoKey, name: string, plaintext: Uint8Array): Promise<Buffer> {
  const iv = randomBytes(IV_BYTES);
  const ciphertext = await subtle.encrypt({ name: "AES-GCM", iv, additionalData: Buffer.from(name) }, key, plaintext);
  return Buffer.concat([Buffer.of(BLOB_FORMAT_VERSION), iv, new Uint8Array(ciphertext)]);
}

/** Returns the plaintext of `blob`, or `undefined` if it is corrupt, or has another version, key or name. */
export async function decryptBlob(key: webcrypto.CryptoKey, name: string, blob: Buffer): Promise<Buffer | undefined> {
  if (blob[0] !== BLOB_FORMAT_VERSION) return undefined;
  const algorithm = { name: "AES-GCM", iv: blob.subarray(1, 1 + IV_BYTES), additionalData: Buffer.from(name) };
  return subtle.decrypt(algorithm, key, blob.subarray(1 + IV_BYTES)).then(
    (plaintext) => Buffer.from(plaintext),
    () => undefined,
  );
}
