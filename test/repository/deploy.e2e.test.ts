import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Agent, getGlobalDispatcher, setGlobalDispatcher } from "undici";
import { expect, onTestFinished, test, vi } from "vitest";
import { startSampleApi } from "../../src/demo/sample-api.ts";
import { resolvePackagePath } from "../../src/package.ts";
import { createCertificate } from "../support/certificates.ts";
import { spawnCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/files.ts";
import { findFreePort } from "../support/free-port.ts";
import { registerOAuthClient } from "../support/oauth-flow.ts";
import { findExecutable } from "../support/prerequisites.ts";
import { REDIS_PATH, startRedis } from "../support/redis.ts";
import { createMcpClient } from "../support/vitrine.ts";

const NGINX_PATH = findExecutable("nginx");

/** Starts nginx with deploy/nginx.conf, changing only addresses and paths, and makes this process trust its certificate. */
function startNginx(port, [portA, portB]) {
  const { cert, key } = createCertificate({ ipAddress: "127.0.0.1" });
  const directory = createTempDirectory({ "cert.pem": cert, "key.pem": key });
  const site = readFileSync(resolvePackagePath("deploy/nginx.conf"), "utf8")
    .replace("vitrine-a:8787", `127.0.0.1:${portA}`)
    .replace("vitrine-b:8787", `127.0.0.1:${portB}`)
    .replace("listen 443", `listen 127.0.0.1:${port}`)
    .replaceAll("/etc/nginx/tls", directory);
  const tempPathDirectives = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (name) => `${name}_temp_path ${directory}/${name};`,
  );
  const config = join(
    createTempDirectory({
      "nginx.conf": `daemon off; master_process off; pid ${directory}/pid; events {} http { ${tempPathDirectives.join(" ")} ${site} }`,
    }),
    "nginx.conf",
  );
  const nginx = spawn(NGINX_PATH, ["-e", join(directory, "error.log"), "-c", config], { stdio: "ignore" });
  const previousDispatcher = getGlobalDispatcher();
  setGlobalDispatcher(new Agent({ connect: { ca: cert } }));
  onTestFinished(() => {
    nginx.kill("SIGKILL");
    setGlobalDispatcher(previousDispatcher);
  });
}

test.skipIf(!NGINX_PATH || !REDIS_PATH)(
  "the deployment in deploy/ authorizes a client, paginates, and keeps serving when a replica is killed",
  async () => {
    const [api, redis] = await Promise.all([startSampleApi({ invoiceCount: 200, latencyMs: 20 }), startRedis()]);
    onTestFinished(api.close);
    const [port, ...replicaPorts] = await Promise.all([findFreePort(), findFreePort(), findFreePort()]);
    const url = `https://127.0.0.1:${port}`;
    const env = {
      API_URL: api.url,
      PUBLIC_URL: url,
      AUTH_SECRET: "s".repeat(32),
      METRICS_TOKEN: "metrics-token",
      REDIS_URL: redis.url,
    };
    const replicas = replicaPorts.map((replicaPort) =>
      spawnCli(["serve", "--config", resolvePackagePath("deploy/vitrine.yaml"), "--port", String(replicaPort)], {
        env: { ...env, VITRINE_STATE_DIR: createTempDirectory() },
      }),
    );
    const waitUntilReady = (baseUrl) =>
      vi.waitFor(async () => expect((await fetch(`${baseUrl}/ready`)).status).toBe(200), { timeout: 40_000 });
    await Promise.all(replicaPorts.map((replicaPort) => waitUntilReady(`http://127.0.0.1:${replicaPort}`)));
    startNginx(port, replicaPorts);
    await waitUntilReady(url);

    const { call } = createMcpClient(url);
    expect((await call("invoices.list", {}, { token: null })).headers.get("www-authenticate")).toContain(
      `${url}/.well-known/`,
    );
    const { access_token: token } = await (await registerOAuthClient(url)).obtainTokens({ choice: "key", key: "demo" });

    const ids = [];
    for (let _cursor; _cursor !== null; ) {
      const { items, next } = (await call("invoices.list", { _cursor, _fields: ["id"] }, { token })).data;
      ids.push(...items.map(({ id }) => id));
      _cursor = next;
    }
    expect(ids).toEqual(api.dataset.invoices.map(({ id }) => id));
    for (const replicaPort of replicaPorts) {
      const metrics = await fetch(`http://127.0.0.1:${replicaPort}/metrics`, {
        headers: { authorization: "Bearer metrics-token" },
      });
      expect(await metrics.text()).toContain('tool="invoices.list",outcome="ok"');
    }
    expect((await fetch(`${url}/metrics`)).status).toBe(401);

    const calls = Array.from({ length: 40 }, (_, index) => call("invoices.get", { id: index + 1 }, { token }));
    await calls[0];
    replicas[0].child.kill("SIGKILL");
    calls.push(call("invoices.get", { id: 41 }, { token }), call("invoices.get", { id: 42 }, { token }));
    expect((await Promise.all(calls)).map(({ data }) => data.id)).toEqual(ids.slice(0, 42));
  },
);
