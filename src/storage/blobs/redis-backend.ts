/** Keeps blobs in Redis. It has its own connection, so that a large blob does not delay a rate limit or a grant. */
import { Redis } from "ioredis";
import { type BlobBackend, LOCK_TTL_MS } from "./backend.ts";

/** A hash with one field for each blob name. The value is `<size in bytes> <usedAt>`. */
const INDEX_KEY = "index";
const CONNECT_TIMEOUT_MS = 2000;
const COMMAND_TIMEOUT_MS = 10_000;
/** Blobs are written only while Redis uses less than this fraction of its memory, so that Redis never evicts a grant. */
const MAX_MEMORY_RATIO = 0.5;

/** Connects to `url`. `ttlMs` makes Redis delete an unused blob even if no Vitrine process runs any more. */
export async function createRedisBackend(url: string, namespace: string, ttlMs: number): Promise<BlobBackend> {
  const redis = new Redis(url, {
    // The key layout is part of the stored format.
    keyPrefix: `vitrine:${namespace}:`,
    lazyConnect: true,
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    connectTimeout: CONNECT_TIMEOUT_MS,
    commandTimeout: COMMAND_TIMEOUT_MS,
    retryStrategy: (attemptCount) => Math.min(attemptCount * 50, 1000),
  });
  // While the client reconnects, each command rejects, which is where an outage is reported.
  redis.on("error", () => {});
  await redis.connect().catch(() => {});

  return {
    read: async (name) => (await redis.getBuffer(name)) ?? undefined,
    async write(name, bytes) {
      // The index is written first, so that no blob escapes eviction.
      await redis.hset(INDEX_KEY, name, `${bytes.length} ${Date.now()}`);
      await Promise.all([redis.set(name, bytes, "PX", ttlMs), redis.pexpire(INDEX_KEY, ttlMs)]);
    },
    async touch(name) {
      const [sizeBytes] = await Promise.all([redis.strlen(name), redis.pexpire(name, ttlMs)]);
      if (sizeBytes === 0) return false;
      await Promise.all([redis.hset(INDEX_KEY, name, `${sizeBytes} ${Date.now()}`), redis.pexpire(INDEX_KEY, ttlMs)]);
      return true;
    },
    async delete(name) {
      await redis.del(name);
      await redis.hdel(INDEX_KEY, name);
    },
    async list(prefix) {
      const entries = Object.entries(await redis.hgetall(INDEX_KEY)).filter(([name]) => name.startsWith(prefix));
      return entries.map(([name, value]) => {
        const [sizeBytes, usedAt] = value.split(" ").map(Number);
        return { name, sizeBytes: sizeBytes || 0, usedAt: usedAt || 0 };
      });
    },
    async getAvailableBytes() {
      const report = await redis.info("memory");
      const readBytes = (field: string): number => Number(new RegExp(`^${field}:(\\d+)`, "m").exec(report)?.[1] ?? 0);
      const limitBytes = readBytes("maxmemory") || readBytes("total_system_memory") || Number.POSITIVE_INFINITY;
      return limitBytes * MAX_MEMORY_RATIO - readBytes("used_memory");
    },
    acquireLock: async (name) => (await redis.set(`${name}.lock`, "", "PX", LOCK_TTL_MS, "NX")) === "OK",
    renewLock: async (name) => void (await redis.pexpire(`${name}.lock`, LOCK_TTL_MS)),
    releaseLock: async (name) => void (await redis.del(`${name}.lock`)),
    close: async () => redis.disconnect(),
  };
}
