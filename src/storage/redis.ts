/** The Redis store, which replicas share. While Redis is unavailable, every operation fails instead of queuing. */
import { Redis } from "ioredis";
import type { Logger } from "pino";
import { getErrorMessage, SetupError } from "../core/errors.ts";
import { BUCKETS_PER_WINDOW, getWindowStorageKey } from "./sliding-window.ts";
import { createStoreUnavailableError, ensureStoreFormat, type KeyValueStore } from "./store.ts";

/** Part of the stored format. */
const REDIS_KEY_PREFIX = "vitrine:";
const REDIS_TIMEOUT_MS = 2000;

/**
 * `consumeWindowQuota` of sliding-window.ts in Lua. It runs in Redis so that replicas share one clock and cannot race.
 * Each of KEYS is a list in the layout of `WindowBuckets`, and ARGV has a limit and a duration for each key.
 * Returns `{windowIndex, retryAfterMs}` if a limit is exceeded. A total of -1 means that the key does not exist.
 */
const CONSUME_QUOTA_SCRIPT = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local totals = {}
for i, key in ipairs(KEYS) do
  local limit, duration = tonumber(ARGV[2 * i - 1]), tonumber(ARGV[2 * i])
  local head = redis.call('LRANGE', key, 0, 2)
  while head[2] and tonumber(head[2]) <= now - duration do
    redis.call('LSET', key, 2, head[1] - head[3])
    redis.call('LTRIM', key, 2, -1)
    head = redis.call('LRANGE', key, 0, 2)
  end
  totals[i] = tonumber(head[1] or -1)
  if totals[i] >= limit then return {i - 1, head[2] + duration - now} end
end
for i, key in ipairs(KEYS) do
  local duration = tonumber(ARGV[2 * i])
  local bucket_duration = duration / ${BUCKETS_PER_WINDOW}
  if totals[i] < 0 then redis.call('RPUSH', key, 1) else redis.call('LSET', key, 0, totals[i] + 1) end
  local tail = totals[i] > 0 and redis.call('LRANGE', key, -2, -1)
  if tail and math.floor(tail[1] / bucket_duration) >= math.floor(now / bucket_duration) then
    redis.call('LSET', key, -2, now)
    redis.call('LSET', key, -1, tail[2] + 1)
  else redis.call('RPUSH', key, now, 1) end
  redis.call('PEXPIRE', key, duration)
end`;

/** `refundWindowQuota` in Lua. Removes the latest ARGV[1] events from each of KEYS, and deletes an empty window. */
const REFUND_QUOTA_SCRIPT = `
for _, key in ipairs(KEYS) do
  for _ = 1, tonumber(ARGV[1]) do
    local total = tonumber(redis.call('LINDEX', key, 0) or 0)
    if total <= 1 then redis.call('DEL', key) break end
    redis.call('LSET', key, 0, total - 1)
    local count = redis.call('LINDEX', key, -1) - 1
    if count > 0 then redis.call('LSET', key, -1, count) else redis.call('LTRIM', key, 0, -3) end
  end
end`;

/** The methods that ioredis adds to the client for its `scripts` option. */
interface RedisQuotaCommands {
  consumeQuota(
    keyCount: number,
    ...keysAndArguments: (string | number)[]
  ): Promise<[windowIndex: number, retryAfterMs: number] | null>;
  refundQuota(keyCount: number, ...keysAndArguments: (string | number)[]): Promise<null>;
}

export async function createRedisStore(url: string, log: Logger): Promise<KeyValueStore> {
  const redis = new Redis(url, {
    keyPrefix: REDIS_KEY_PREFIX,
    lazyConnect: true,
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    connectTimeout: REDIS_TIMEOUT_MS,
    commandTimeout: REDIS_TIMEOUT_MS,
    socketTimeout: REDIS_TIMEOUT_MS,
    retryStrategy: (attemptCount) => Math.min(attemptCount * 50, 1000),
    scripts: { consumeQuota: { lua: CONSUME_QUOTA_SCRIPT }, refundQuota: { lua: REFUND_QUOTA_SCRIPT } },
  }) as Redis & RedisQuotaCommands;
  let lastCommandError: unknown;
  let lastConnectionError: unknown;

  /** Throws `error` as a 503. Logs only the first error of an outage. */
  function throwUnavailable(error: unknown): never {
    if (lastCommandError === undefined)
      log.error(`Redis is unavailable, so calls are rejected: ${getErrorMessage(error)}`);
    lastCommandError = error;
    throw createStoreUnavailableError(error);
  }

  redis.on("error", (error) => (lastConnectionError = error));
  redis.on("ready", () => {
    if (lastCommandError !== undefined) log.info("Redis is available again");
    lastCommandError = undefined;
  });

  const store: KeyValueStore = {
    isShared: true,
    isReady: () => redis.status === "ready",
    get: (key) => redis.get(key).then((value) => value ?? undefined, throwUnavailable),
    async set(key, value, ttlMs) {
      const command = ttlMs === undefined ? redis.set(key, value) : redis.set(key, value, "PX", Math.ceil(ttlMs));
      await command.catch(throwUnavailable);
    },
    async setIfAbsent(key, value, ttlMs) {
      const command =
        ttlMs === undefined ? redis.set(key, value, "NX") : redis.set(key, value, "PX", Math.ceil(ttlMs), "NX");
      return (await command.catch(throwUnavailable)) === "OK";
    },
    async delete(key) {
      await redis.del(key).catch(throwUnavailable);
    },
    async listKeys(prefix) {
      // ioredis does not apply `keyPrefix` to a pattern. SCAN may return a key twice.
      const match = `${(REDIS_KEY_PREFIX + prefix).replace(/[*?[\]\\]/g, "\\$&")}*`;
      const ttlsByKey = new Map<string, number>();
      const readTtl = async (key: string): Promise<unknown> => ttlsByKey.set(key, await redis.pttl(key));
      try {
        for await (const keys of redis.scanStream({ match, count: 1000 }) as AsyncIterable<string[]>)
          await Promise.all(keys.map((key) => readTtl(key.slice(REDIS_KEY_PREFIX.length))));
      } catch (error) {
        throwUnavailable(error);
      }
      // PTTL is -2 for a key that no longer exists, and -1 for a key without expiry.
      return [...ttlsByKey]
        .filter(([, ttlMs]) => ttlMs !== -2)
        .map(([key, ttlMs]) => ({ key, expiresAt: ttlMs < 0 ? undefined : Date.now() + ttlMs }));
    },
    async consumeQuota(windows) {
      const keys = windows.map(getWindowStorageKey);
      const scriptArguments = windows.flatMap(({ limit, durationMs }) => [limit, durationMs]);
      const exceededLimit = await redis.consumeQuota(keys.length, ...keys, ...scriptArguments).catch(throwUnavailable);
      return exceededLimit ? { windowIndex: exceededLimit[0], retryAfterMs: exceededLimit[1] } : undefined;
    },
    async refundQuota(windows, eventCount) {
      const keys = windows.map(getWindowStorageKey);
      await redis.refundQuota(keys.length, ...keys, eventCount).catch(throwUnavailable);
    },
    close: async () => redis.disconnect(),
  };
  try {
    await redis.connect();
    await ensureStoreFormat(store);
  } catch (error) {
    redis.disconnect();
    if (error instanceof SetupError) throw error;
    // The message names only the host, since `url` may contain a password.
    const reason = getErrorMessage(lastConnectionError ?? lastCommandError ?? error);
    throw new SetupError("cannotOpenStore", `store: cannot use Redis at ${new URL(url).host}: ${reason}`);
  }
  return store;
}
