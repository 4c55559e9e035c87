export interface BlobInfo {
  name: string;
  sizeBytes: number;
  /** The `Date.now()` of the last write or `touch`. */
  usedAt: number;
}

/** Holds opaque blobs by name. A name consists of letters, digits and dots. Any method may reject. */
export interface BlobBackend {
  read(name: string): Promise<Buffer | undefined>;
  /** Replaces the blob atomically: a reader gets the old or the new `bytes`. */
  write(name: string, bytes: Buffer): Promise<void>;
  /** Sets the blob's `usedAt` to now. Returns false if the blob does not exist. */
  touch(name: string): Promise<boolean>;
  delete(name: string): Promise<void>;
  list(prefix: string): Promise<BlobInfo[]>;
  /** Returns how many more bytes fit before the headroom that other data needs. Negative if that is in use already. */
  getAvailableBytes(): Promise<number>;
  /** Takes the lock `name`, unless another holder has taken or renewed it within `LOCK_TTL_MS`. */
  acquireLock(name: string): Promise<boolean>;
  renewLock(name: string): Promise<void>;
  releaseLock(name: string): Promise<void>;
  close(): Promise<void>;
}

/** How long the lock of a killed process outlives it. */
export const LOCK_TTL_MS = 5000;
