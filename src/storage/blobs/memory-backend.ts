import type { BlobBackend } from "./backend.ts";

/** Creates a backend that lasts as long as the process. No other process shares it, so every lock is free. */
export function createMemoryBackend(): BlobBackend {
  const blobsByName = new Map<string, { bytes: Buffer; usedAt: number }>();
  return {
    read: async (name) => blobsByName.get(name)?.bytes,
    write: async (name, bytes) => void blobsByName.set(name, { bytes, usedAt: Date.now() }),
    async touch(name) {
      const blob = blobsByName.get(name);
      if (blob) blob.usedAt = Date.now();
      return blob !== undefined;
    },
    delete: async (name) => void blobsByName.delete(name),
    list: async (prefix) =>
      [...blobsByName]
        .filter(([name]) => name.startsWith(prefix))
        .map(([name, { bytes, usedAt }]) => ({ name, sizeBytes: bytes.length, usedAt })),
    getAvailableBytes: async () => Number.POSITIVE_INFINITY,
    acquireLock: async () => true,
    renewLock: async () => {},
    releaseLock: async () => {},
    close: async () => blobsByName.clear(),
  };
}
