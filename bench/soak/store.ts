/**
 * Fills the disk under the embedded store and then truncates its file, while clients call tools and refresh tokens.
 * A file size limit on the store's worker process stands in for the full disk, because it needs no privileges.
 */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { registerOAuthClient } from "../../test/support/oauth-flow.ts";
import { createTempPath, writeTempJsonFile } from "../support/process.ts";
import { launchVitrine } from "../support/servers.ts";
import { API_URL, buildHarnessSpec, buildToolCallJson, setApiResponse } from "./harness.ts";

const GRANT_COUNT = 8;
const MAX_REGISTRATIONS = 280;
const STORE_ERROR_PATTERN = /store\.mdb/;

const storeDirectory = createTempPath("-store");
const storePath = join(storeDirectory, "store.mdb");
setApiResponse('{"id":1}');
const server = await launchVitrine({
  spec: writeTempJsonFile(buildHarnessSpec()),
  upstream: { url: API_URL },
  auth: { mode: "oauth" },
  store: storeDirectory,
  limits: { requestsPerDay: 1e9 },
});
const client = await registerOAuthClient(server.url);
const grants: { access_token: string; refresh_token: string }[] = [];
while (grants.length < GRANT_COUNT)
  grants.push(await client.obtainTokens({ choice: "key", key: `key-${grants.length}` }));

/** Calls a tool and refreshes the tokens of each grant. Returns the number of failures, each of which must name the file. */
async function useGrants(): Promise<number> {
  const failures = await Promise.all(
    grants.map(async (grant) => {
      const headers = { authorization: `Bearer ${grant.access_token}` };
      const body = buildToolCallJson("invoices.get", { id: "1" });
      const callText = await (await fetch(`${server.url}/mcp`, { method: "POST", headers, body })).text();
      const refreshResponse = await client.refreshTokens(grant.refresh_token);
      if (refreshResponse.status === 200) Object.assign(grant, refreshResponse);
      return [
        ...(callText.includes('{\\"id\\":1}') ? [] : [callText]),
        ...(refreshResponse.status === 200 ? [] : [JSON.stringify(refreshResponse)]),
      ];
    }),
  );
  for (const failure of failures.flat()) assert.match(failure, STORE_ERROR_PATTERN);
  return failures.flat().length;
}

function setWorkerFileSizeLimit(limit: number | "unlimited"): void {
  const { pid } = server.child;
  const workerPid = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim();
  execFileSync("prlimit", ["--pid", workerPid, `--fsize=${limit}:`]);
}

assert.equal(await useGrants(), 0);

// Registrations fill the file, including its reserved space, while the grants are in use.
setWorkerFileSizeLimit(statSync(storePath).size);
let fullDiskFailureCount = 0;
for (let registrationCount = 1; ; registrationCount++) {
  assert(registrationCount < MAX_REGISTRATIONS, "The file size limit was never reached.");
  const { registration } = await registerOAuthClient(server.url, { client_name: "x".repeat(3000) });
  if (registration.status !== 201) {
    assert.match(registration.error_description, STORE_ERROR_PATTERN);
    break;
  }
  if (registrationCount % 10 === 0) fullDiskFailureCount += await useGrants();
}
assert.equal(await useGrants(), 2 * GRANT_COUNT);
setWorkerFileSizeLimit("unlimited");
assert.equal(await useGrants(), 0, "A grant was lost on the full disk.");
console.log(`Full disk: ${fullDiskFailureCount} requests failed with the file named, and no grant was lost.`);

const backupPath = createTempPath(".mdb");
for (const truncatedBytes of [statSync(storePath).size >> 1, 8192, 0]) {
  copyFileSync(storePath, backupPath);
  const backupGrants = structuredClone(grants);
  const pendingLoad = useGrants();
  await sleep(5);
  truncateSync(storePath, truncatedBytes);
  await pendingLoad;
  assert.equal(await useGrants(), 2 * GRANT_COUNT);
  assert.equal((await fetch(`${server.url}/health`)).status, 200);

  copyFileSync(backupPath, storePath);
  grants.splice(0, GRANT_COUNT, ...backupGrants);
  while ((await fetch(`${server.url}/ready`)).status !== 200) await sleep(100);
  assert.equal(await useGrants(), 0, "A grant in the backup was lost.");
  console.log(`Truncated to ${truncatedBytes} bytes: requests failed with the file named, and the backup was used.`);
}
await server.stop();
