import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { sendJson, startApi } from "../../support/api.ts";
import { startCliServer } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/files.ts";
import { MULTI_USER_API_SPEC } from "../../support/multi-user-api.ts";
import { startStdioClient } from "../../support/stdio-client.ts";
import { createMcpClient } from "../../support/vitrine.ts";

test.each(["SIGTERM", "SIGHUP"])(
  "on %s, finishes the calls in flight, accepts no new request, and exits with 0",
  async (signal) => {
    const pendingResponses = [];
    const api = await startApi((_, response) => void pendingResponses.push(response));
    const cwd = createTempDirectory({ "api.json": MULTI_USER_API_SPEC });
    const { url, child, exited } = await startCliServer(["serve", "--spec", "api.json", "--upstream", api.url], {
      cwd,
    });
    // A connection that has never sent a request must not delay the exit.
    const idleSocket = connect(new URL(url).port, "127.0.0.1").on("error", () => {});
    onTestFinished(() => void idleSocket.destroy());
    await once(idleSocket, "connect");
    const inFlightCall = createMcpClient(url).call("invoices.get", { id: "1" });
    await vi.waitFor(() => expect(pendingResponses).toHaveLength(1), 10_000);

    child.kill(signal);

    await vi.waitFor(() => expect(fetch(`${url}/ready`)).rejects.toThrow(), 5000);
    sendJson(pendingResponses[0], { id: 1 });
    expect((await inFlightCall).data).toEqual({ id: 1 });
    const respondedAt = performance.now();
    expect((await exited).code).toBe(0);
    expect(performance.now() - respondedAt).toBeLessThan(8000);
  },
);

test("on SIGHUP, a stdio server audits the call in flight, and exits with 0", async () => {
  const api = await startApi((_, response) => response);
  const cwd = createTempDirectory({ "api.json": MULTI_USER_API_SPEC });
  const client = startStdioClient(["--spec", "api.json", "--upstream", api.url], {
    cwd,
    env: { VITRINE_STATE_DIR: cwd },
  });
  client.send({ id: 0, method: "tools/call", params: { name: "invoices.get", arguments: { id: "1" } } });
  await vi.waitFor(() => expect(api.requests).toHaveLength(1), 10_000);

  client.child.kill("SIGHUP");

  expect((await client.exited).code).toBe(0);
  expect(JSON.parse(readFileSync(join(cwd, "audit.jsonl"), "utf8"))).toMatchObject({ tool: "invoices.get" });
});
