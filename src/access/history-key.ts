/** Derives the key with which the console encrypts one user's queries in the browser. */
import { createHmac, randomUUID } from "node:crypto";
import { link, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Logger } from "pino";
import type { Caller } from "../core/caller.ts";
import { isRedisUrl } from "../settings/sections/access.ts";
import type { Settings } from "../settings/settings.ts";
import { generateRandomId } from "../storage/encrypted-store.ts";

/** The name of the secret's file or Redis key. It and the HMAC input are part of the stored format. */
const SECRET_NAME = "console-secret";

/**
 * Returns 32 bytes in base64 that are the same at each sign-in of `caller`, and that cannot be computed without
 * `secret`. They depend on the verified user if there is one, and otherwise on the API key. Returns `undefined` after
 * a sign-in at the API without `identity`, because nothing relates that grant to the user's next one.
 */
export function deriveHistoryKey(settings: Settings, secret: string, caller: Caller): string | undefined {
  if (caller.grantId && caller.subject !== undefined && !settings.identity) return undefined;
  // The last account is the user's, where there is one. The first is the token's.
  const input = [SECRET_NAME, settings.realm ?? settings.upstream.url, caller.accounts.at(-1), caller.organization];
  return createHmac("sha256", secret).update(JSON.stringify(input)).digest("base64");
}

/** Returns `auth.secret`, or else a random secret that is created in `store` on first use. */
export async function loadHistorySecret({ auth, store }: Settings, log: Logger): Promise<string> {
  if (auth.secret) return auth.secret;
  if (!isRedisUrl(store)) return loadSecretFile(store);
  const redisStore = await (await import("../storage/redis.ts")).createRedisStore(store, log);
  try {
    const newSecret = generateRandomId();
    await redisStore.setIfAbsent(SECRET_NAME, newSecret);
    return (await redisStore.get(SECRET_NAME)) ?? newSecret;
  } finally {
    await redisStore.close();
  }
}

/** Reads the secret in `directory`. It is created by a link, so concurrent processes read the same complete file. */
async function loadSecretFile(directory: string): Promise<string> {
  const path = join(directory, SECRET_NAME);
  const temporaryPath = `${path}.${randomUUID()}`;
  await mkdir(directory, { recursive: true, mode: 0o700 });
  await writeFile(temporaryPath, generateRandomId(), { mode: 0o600, flush: true });
  await link(temporaryPath, path)
    .catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "EEXIST") throw error;
    })
    .finally(() => rm(temporaryPath));
  return readFile(path, "utf8");
}
