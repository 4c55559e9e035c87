import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sendJson, startApi } from "../../support/api.ts";
import { runCli } from "../../support/cli.ts";
import { COMPANY_API_SPEC, createCompanyApiHandler, startCompanyApi } from "../../support/company-api.ts";
import { createTempDirectory } from "../../support/files.ts";

const writeSpecFile = (spec) => join(createTempDirectory({ "api.json": spec }), "api.json");

describe("vitrine check", () => {
  test("tests each profile, and reports the cause of each failure", async () => {
    const api = await startApi((request, response) => {
      if (request.path.startsWith("/login"))
        return response.writeHead(200, { "content-type": "text/html" }).end("<html><title>Sign in</title>");
      if (request.path !== "/invoices") return sendJson(response, {}, 404);
      return request.headers.authorization === "Bearer valid-key"
        ? createCompanyApiHandler()(request)
        : sendJson(response, {}, 401);
    });
    const buildProfile = (path, bearer) => ({ upstream: { url: api.url + path, auth: bearer && { bearer } } });
    const profiles = {
      good: buildProfile("", "valid-key"),
      revoked: buildProfile("", "revoked-key"),
      anonymous: buildProfile(""),
      misrouted: buildProfile("/v9", "valid-key"),
      portal: buildProfile("/login", "valid-key"),
    };
    const cwd = createTempDirectory({ "api.json": COMPANY_API_SPEC, "vitrine.json": { spec: "api.json", profiles } });
    const { code, stdout } = await runCli(["check"], { cwd });
    expect(code).toBe(1);
    const expected = [
      /^good: ok/,
      /^revoked: FAILED.*401.*stored credential/is,
      /^anonymous.*no credential/is,
      /^misrouted.*404.*upstream\.url/s,
      /^portal.*HTML.*"Sign in"/s,
    ];
    expect(stdout.split(/\n(?=\S)/)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
    expect((await runCli(["check", "good"], { cwd })).code).toBe(0);
    expect(await runCli(["check", "nobody"], { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("good, revoked"),
    });
  });

  test("tests the default profile if the settings have no profiles", async () => {
    const api = await startCompanyApi("only");
    const args = ["check", "--spec", writeSpecFile(COMPANY_API_SPEC), "--upstream", api.url];
    expect(await runCli(args, { env: { VITRINE_API_KEY: "key" } })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("default: ok"),
    });
    expect(api.requests[0].headers.authorization).toBe("Bearer key");
    expect((await runCli(["check"])).code).toBe(2);
  });
});
