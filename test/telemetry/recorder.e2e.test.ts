import { spawnSync } from "node:child_process";
import { closeSync, existsSync, openSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { CLI_PATH } from "../support/cli.ts";
import { createTempDirectory } from "../support/files.ts";

test.skipIf(!existsSync("/dev/full"))("a log on a full disk fails neither a call nor the process", () => {
  const fullDevice = openSync("/dev/full", "w");
  onTestFinished(() => closeSync(fullDevice));
  const cwd = createTempDirectory();
  const { status, stdout } = spawnSync(process.execPath, [CLI_PATH, "stdio", "--upstream", "http://127.0.0.1:1"], {
    cwd,
    env: { VITRINE_STATE_DIR: cwd, VITRINE_LOG_LEVEL: "debug" },
    input: '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n',
    stdio: ["pipe", "pipe", fullDevice],
  });
  expect(JSON.parse(stdout).result.tools[0].name).toBe("invoices.list");
  expect(status).toBe(0);
});
