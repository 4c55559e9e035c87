import { describe, expect, test, vi } from "vitest";
import { startApi } from "../support/api.ts";
import { runCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/files.ts";
import { findFreePort } from "../support/free-port.ts";
import {
  handleMultiUserRequest,
  IDENTITY_SETTINGS,
  MULTI_USER_API_SPEC,
  startMultiUserProxy,
} from "../support/multi-user-api.ts";
import { callWithToken, registerOAuthClient, startUpstreamOAuthServer } from "../support/oauth-flow.ts";
import { REDIS_PATH, startRedis } from "../support/redis.ts";
import { startVitrine } from "../support/vitrine.ts";

const PUBLIC_URL = "https://mcp.example";

/** Starts two servers on one Redis. `getNextReplica` and `balanceUrl` alternate between them, as a load balancer does. */
async function startTwoReplicas(settings = {}, handleApiRequest = handleMultiUserRequest) {
  const [redis, api] = [await startRedis(), await startApi(handleApiRequest)];
  const startReplica = () =>
    startVitrine({
      spec: MULTI_USER_API_SPEC,
      upstream: { url: api.url },
      store: redis.url,
      logLevel: "silent",
      ...settings,
    });
  const replicas = [await startReplica(), await startReplica()];
  let requestIndex = 0;
  const getNextReplica = () => replicas[requestIndex++ % 2];
  return { redis, api, replicas, getNextReplica, balanceUrl: (url) => url.replace(PUBLIC_URL, getNextReplica().url) };
}

describe.skipIf(!REDIS_PATH)("two replicas on one Redis", () => {
  test("share the per-minute limit and the daily quota", async () => {
    const { getNextReplica, api } = await startTwoReplicas({ limits: { callsPerMinute: 7, requestsPerDay: 5 } });
    const responses = await Promise.all(
      Array.from({ length: 20 }, () => callWithToken(getNextReplica().url, "ann-token")),
    );
    const countContaining = (substring) => responses.filter(({ text }) => text.includes(substring)).length;
    expect([countContaining("reader"), countContaining("requestsPerDay"), countContaining("callsPerMinute")]).toEqual([
      5, 2, 13,
    ]);
    expect(api.requests).toHaveLength(5);
    expect((await callWithToken(getNextReplica().url, "bob-token")).failed).toBe(false);
  });

  test("share a grant and its revocation", async () => {
    const { replicas, balanceUrl } = await startTwoReplicas({
      auth: { mode: "oauth" },
      server: { publicUrl: PUBLIC_URL },
    });
    // Each step of the flow goes to a different replica from the previous step.
    const client = await registerOAuthClient(PUBLIC_URL, {}, balanceUrl);
    const tokens = await client.refreshTokens((await client.obtainTokens()).refresh_token);
    for (const { url } of replicas) expect((await callWithToken(url, tokens.access_token)).failed).toBe(false);
    await client.revokeToken(tokens.refresh_token);
    for (const { url } of replicas) expect((await callWithToken(url, tokens.access_token)).status).toBe(401);
  });

  test("reject all tokens of a user whom the operator revoked, and no other user's", async () => {
    const settings = { auth: { mode: "oauth" }, identity: IDENTITY_SETTINGS, server: { publicUrl: PUBLIC_URL } };
    const { replicas, balanceUrl, redis, api } = await startTwoReplicas(settings);
    const client = await registerOAuthClient(PUBLIC_URL, {}, balanceUrl);
    const keys = ["ann-token", "ann-other-token", "bob-token"];
    const tokenSets = await Promise.all(keys.map((key) => client.obtainTokens({ choice: "key", key })));
    const getStatuses = ({ url }) =>
      Promise.all(tokenSets.map(async ({ access_token }) => (await callWithToken(url, access_token)).status));
    for (const replica of replicas) expect(await getStatuses(replica)).toEqual([200, 200, 200]);
    const cwd = createTempDirectory({
      "api.json": MULTI_USER_API_SPEC,
      "vitrine.json": { ...settings, spec: "api.json", upstream: { url: api.url }, store: redis.url },
    });
    expect(await runCli(["grants", "revoke", "--subject", "ann"], { cwd })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Revoked 2 grants."),
    });
    for (const replica of replicas) expect(await getStatuses(replica)).toEqual([401, 401, 200]);
    const refreshes = await Promise.all(tokenSets.map(({ refresh_token }) => client.refreshTokens(refresh_token)));
    expect(refreshes.map(({ error }) => error)).toEqual(["invalid_grant", "invalid_grant", undefined]);
  });

  test("refresh the API's token once for many concurrent calls", async () => {
    const oauthServer = await startUpstreamOAuthServer();
    const settings = {
      auth: { mode: "oauth", signIn: oauthServer.signInSettings },
      identity: IDENTITY_SETTINGS,
      server: { publicUrl: PUBLIC_URL },
    };
    const { getNextReplica, balanceUrl } = await startTwoReplicas(settings, oauthServer.handleApiRequest);
    const { access_token } = await (await registerOAuthClient(PUBLIC_URL, {}, balanceUrl)).obtainTokens({
      choice: "signIn",
    });
    for (const round of [1, 2]) {
      oauthServer.expireTokens();
      const responses = await Promise.all(
        Array.from({ length: 20 }, () => callWithToken(getNextReplica().url, access_token)),
      );
      expect(responses.filter(({ failed }) => failed)).toEqual([]);
      expect(oauthServer.refreshCount).toBe(round);
    }
  });

  test.each(["down", "stalled"])(
    "reject calls while Redis is %s, keep every grant, and recover",
    async (failureMode) => {
      const { redis, replicas, balanceUrl, api } = await startTwoReplicas({
        auth: { mode: "oauth" },
        server: { publicUrl: PUBLIC_URL },
      });
      const [{ url }] = replicas;
      const client = await registerOAuthClient(PUBLIC_URL, {}, balanceUrl);
      const tokens = await client.obtainTokens();
      const requestCount = api.requests.length;
      await (failureMode === "down" ? redis.kill() : redis.sendSignal("SIGSTOP"));
      expect(await callWithToken(url, tokens.access_token)).toMatchObject({
        status: 200,
        errorCode: "storeUnavailable",
        error: { data: { status: 503 } },
      });
      expect((await client.refreshTokens(tokens.refresh_token)).status).toBeGreaterThanOrEqual(500);
      expect(api.requests).toHaveLength(requestCount);
      await vi.waitFor(
        async () => expect(await (await fetch(`${url}/ready`)).json()).toMatchObject({ failing: ["store"] }),
        5000,
      );
      expect((await fetch(`${url}/health`)).status).toBe(200);
      await (failureMode === "down" ? redis.start() : redis.sendSignal("SIGCONT"));
      for (const replica of replicas)
        await vi.waitFor(async () => expect((await fetch(`${replica.url}/ready`)).status).toBe(200), 10_000);
      expect((await callWithToken(url, (await client.refreshTokens(tokens.refresh_token)).access_token)).failed).toBe(
        false,
      );
    },
  );
});

test("start-up fails if Redis is unreachable, and the error omits the password", async () => {
  const store = `redis://:hunter2@127.0.0.1:${await findFreePort()}`;
  const error = await startMultiUserProxy({ store }).catch((cause) => cause);
  expect(error).toMatchObject({
    code: "cannotOpenStore",
    message: expect.stringMatching(/store.*127\.0\.0\.1.*ECONNREFUSED/),
  });
  expect(error.message).not.toContain("hunter2");
});
