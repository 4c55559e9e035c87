import { expect, test } from "vitest";
import { startApi } from "../../support/api.ts";
import { runCli } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/files.ts";
import {
  buildTokenApiSpec,
  createTokenApiHandler,
  type TokenApiOptions,
  VALID_TOKEN,
} from "../../support/token-api.ts";

async function runWithStoredToken(args: string[], options: TokenApiOptions, upstream = {}) {
  const api = await startApi(createTokenApiHandler(options));
  const cwd = createTempDirectory({
    "openapi.json": buildTokenApiSpec(),
    "vitrine.yaml": JSON.stringify({ spec: "openapi.json", upstream: { url: api.url, ...upstream } }),
  });
  return { api, ...(await runCli(args, { cwd, env: { VITRINE_API_KEY: VALID_TOKEN } })) };
}

test("check warns only if the API responds the same with and without the credential", async () => {
  const [detected, ignored] = await Promise.all([
    runWithStoredToken(["check"], { prefix: "Token" }),
    runWithStoredToken(["check"], { prefix: "Token" }, { tokenPrefix: "" }),
  ]);
  expect(detected.stdout).toContain(": ok");
  expect(detected.stdout).not.toContain("warning");
  expect(ignored.stdout).toMatch(/warning.*entries\.list.*upstream\.tokenPrefix/s);
});

test("--dry-run shows the prefix, masks the token and sends no probe", async () => {
  const { api, stdout } = await runWithStoredToken(["call", "entries.list", "--dry-run"], { prefix: "Token" });
  expect(stdout).toMatch(/^authorization: Bearer \[masked].*"Token".*upstream\.tokenPrefix/m);
  expect(stdout).not.toContain(VALID_TOKEN);
  expect(api.requests).toEqual([]);
});
