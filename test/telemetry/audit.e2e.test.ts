import { appendFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startApi } from "../support/api.ts";
import { runCli, startCliServer } from "../support/cli.ts";
import { createTempDirectory } from "../support/files.ts";
import {
  handleMultiUserRequest,
  IDENTITY_SETTINGS,
  MULTI_USER_API_SPEC,
  ROLES,
  readJsonLines,
  startMultiUserProxy,
} from "../support/multi-user-api.ts";
import { createMcpClient } from "../support/vitrine.ts";

describe("server processes", () => {
  async function createServerDirectory(audit) {
    const api = await startApi(handleMultiUserRequest);
    const settings = {
      spec: "api.json",
      upstream: { url: api.url },
      audit: { path: "logs/audit.jsonl", ...audit },
      limits: { callsPerMinute: 1e6 },
    };
    return createTempDirectory({ "api.json": MULTI_USER_API_SPEC, "vitrine.json": settings });
  }

  test("every completed call has an entry after SIGKILL under load", async () => {
    const cwd = await createServerDirectory();
    const { url, child } = await startCliServer(["serve"], { cwd });
    const completedIds = [];
    let sentCount = 0;
    const sendCalls = async () => {
      while (sentCount < 5000) {
        const id = String(sentCount++);
        await createMcpClient(url).call("invoices.get", { id }, { token: "ann-token" });
        if (completedIds.push(id) === 300) child.kill("SIGKILL");
      }
    };
    await Promise.allSettled(Array.from({ length: 32 }, sendCalls));
    const recordedIds = new Set(readJsonLines(join(cwd, "logs/audit.jsonl")).map((line) => line.arguments.id));
    expect(completedIds.length).toBeGreaterThanOrEqual(300);
    expect(completedIds.filter((id) => !recordedIds.has(id))).toEqual([]);
  });

  test("two servers share one log across rotations without losing an entry", async () => {
    const cwd = await createServerDirectory({ maxMb: 1 });
    const servers = await Promise.all([startCliServer(["serve"], { cwd }), startCliServer(["serve"], { cwd })]);
    const args = { id: "1", q: "x".repeat(3900) };
    const sendCalls = async (_, index) => {
      for (let callIndex = 0; callIndex < 75; callIndex++)
        await createMcpClient(servers[index % 2].url).call("invoices.get", args, { token: "ann-token" });
    };
    await Promise.all(Array.from({ length: 8 }, sendCalls));
    const files = readdirSync(join(cwd, "logs")).map((name) => statSync(join(cwd, "logs", name)));
    expect(files.length).toBeGreaterThan(1);
    expect(files.filter(({ mode }) => (mode & 0o777) !== 0o600)).toEqual([]);
    expect(JSON.parse((await runCli(["audit", "--summary", "--json"], { cwd })).stdout)).toMatchObject({
      calls: 600,
      requests: 600,
    });
  });
});

test("vitrine audit filters and summarizes entries", async () => {
  const { createUserClient, settings } = await startMultiUserProxy({ identity: IDENTITY_SETTINGS, roles: ROLES });
  await createUserClient("ann-token").call("invoices.get", '{"id":9007199254740993}');
  await createUserClient("bob-token").call("salaries.list", {});
  await createUserClient("bob-token").call("\u001b[2Jclear");
  appendFileSync(settings.audit.path, '{"v":1,"time":"20');
  const runAudit = (...flags) => runCli(["audit", "--file", settings.audit.path, ...flags]);
  const [all, denied, beforeCutoff, summary, invalidSince] = await Promise.all([
    runAudit("--since", "1h"),
    runAudit("--caller", "bob", "--tool", "salaries.*", "--outcome", "denied", "--json"),
    runAudit("--until", "2020-01-01"),
    runAudit("--summary"),
    runAudit("--since", "yesterday"),
  ]);
  expect(all.stdout).toMatch(/ok +ann at acme +invoices\.get +\{"id":9007199254740993}/);
  expect(all.stdout).not.toContain("\u001b");
  expect(all.stderr).toMatch(/\b1 (\w+ )?line\b/);
  expect(JSON.parse(denied.stdout)).toMatchObject({ tool: "salaries.list", reason: expect.stringContaining("clerk") });
  expect(beforeCutoff.stdout).toBe("");
  expect(summary.stdout).toMatch(/bob at acme +2 +0/);
  expect(invalidSince).toMatchObject({ code: 2, stderr: expect.stringMatching(/--since.*"yesterday"/) });
});
