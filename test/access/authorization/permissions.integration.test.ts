import { describe, expect, test } from "vitest";
import { CLERK_TOKEN, startChat } from "../../support/chat.ts";
import { getErrorCode } from "../../support/error-codes.ts";
import { createTempDirectory } from "../../support/files.ts";
import { MULTI_USER_API_SPEC, ROLES, startProxyWithRoles } from "../../support/multi-user-api.ts";

const INVOICE_TOOL_NAMES = ["invoices.list", "invoices.get", "invoices.lines"];

describe("roles", () => {
  test("filter tools/list", async () => {
    const { createUserClient } = await startProxyWithRoles();
    expect(await createUserClient("ann-token").listToolNames()).toContain("salaries.list");
    expect((await createUserClient("bob-token").listToolNames()).sort()).toEqual(INVOICE_TOOL_NAMES.toSorted());
    expect(await createUserClient("eve-token").listToolNames()).toEqual([]);
  });

  test("are checked again on each call, by every way of calling a tool", async () => {
    const viewsDirectory = createTempDirectory({ "pay.sql": "CREATE VIEW pay AS SELECT id FROM salaries;" });
    const { createUserClient, rpc, getDataRequests, url } = await startProxyWithRoles({
      allowPrefixes: ["/"],
      views: [`${viewsDirectory}/pay.sql`],
    });
    const bob = createUserClient("bob-token");
    for (const response of [
      await bob.call("salaries.list", {}),
      await bob.call("salaries_list", {}),
      await bob.call("vitrine.call", { name: "salaries.list" }),
      await rpc("resources/read", { uri: "/clients/1" }, { token: "bob-token" }),
    ]) {
      expect(response.error).toMatchObject({ code: -32003, message: expect.stringContaining('"clerk"') });
      expect(getErrorCode(response.error.message)).toBe("toolNotAllowed");
    }
    for (const sql of ["SELECT * FROM salaries", "SELECT * FROM pay"])
      expect((await bob.call("sql.query", { sql })).failed).toBe(true);
    expect((await bob.call("vitrine.search", { query: "salaries" })).text).not.toContain("salaries");
    const specResponse = await fetch(`${url}/mcp/openapi.json`, { headers: { authorization: "Bearer bob-token" } });
    expect(await specResponse.text()).not.toContain("salaries");
    expect(getDataRequests()).toEqual([]);
    expect((await bob.call()).data.reader).toBe("bob");
    expect((await createUserClient("ann-token").call("sql.query", { sql: "SELECT * FROM pay" })).data.rows).toEqual([
      [1],
    ]);
  });

  test("are never taken from request headers", async () => {
    const { createUserClient } = await startProxyWithRoles();
    const response = await createUserClient("bob-token", { "x-roles": "controller", "x-user-id": "ann" }).call(
      "salaries.list",
      {},
    );
    expect(response.error.code).toBe(-32003);
  });

  test("and scopes must both allow a tool", async () => {
    const { createUserClient } = await startProxyWithRoles({
      scopes: { accounting: ["invoices.*", "clients.*"], payroll: ["salaries.*"] },
    });
    expect((await createUserClient("ann-token").call("salaries.list", {})).failed).toBe(false);
    expect((await createUserClient("ann-other-token").call("salaries.list", {})).text).toContain(
      'the scope "accounting"',
    );
    expect(await createUserClient("bob-token").listToolNames()).not.toContain("clients.list");
  });
});

describe("agents", () => {
  const agents = {
    "month-end": { tools: ["invoices.get", "salaries.*"] },
    retired: { tools: ["*"], active: false },
    idle: {},
    everything: { tools: ["*"] },
  };

  test("X-Agent-Id restricts a caller's tools, and never adds any", async () => {
    const { createUserClient } = await startProxyWithRoles({ agents });
    expect((await createUserClient("ann-token", { "x-agent-id": "month-end" }).listToolNames()).sort()).toEqual([
      "invoices.get",
      "salaries.list",
    ]);
    expect(await createUserClient("bob-token", { "x-agent-id": "month-end" }).listToolNames()).toEqual([
      "invoices.get",
    ]);
  });

  test.each(["retired", "idle", "unknown", "constructor", ""])('the agent "%s" can call nothing', async (id) => {
    const { createUserClient, getDataRequests, readAuditLog } = await startProxyWithRoles({ agents });
    expect((await createUserClient("ann-token", { "x-agent-id": id }).call()).error.code).toBe(-32003);
    expect(getDataRequests()).toEqual([]);
    expect(readAuditLog()).toMatchObject([{ caller: "ann", agent: id, outcome: "denied" }]);
  });

  test("a bound subject stays restricted without X-Agent-Id, and with another agent's id", async () => {
    const { createUserClient, readAuditLog } = await startProxyWithRoles({
      agents: { ...agents, robot: { tools: ["clients.get"], subject: "ann" } },
    });
    expect(await createUserClient("ann-token").listToolNames()).toEqual(["clients.get"]);
    expect(await createUserClient("ann-token", { "x-agent-id": "everything" }).listToolNames()).toEqual([
      "clients.get",
    ]);
    expect(readAuditLog().map(({ agent }) => agent)).toEqual(["robot", "robot"]);
  });
});

test("in chat, a role or an agent restricts every kind of tool call that the model makes", async () => {
  const calls = [
    ["salaries_list", {}],
    ["vitrine_call", { name: "salaries.list" }],
    ["invoices_get", { id: "1", expand: "soldTo" }],
    ["sql_query", { sql: "SELECT * FROM salaries" }],
    ["invoices_get", { id: "1" }],
  ];
  const script = ({ toolResults }) => (toolResults.length > 0 ? { text: "Done." } : { toolCalls: calls });
  const agents = { biller: { tools: ["invoices.*"] } };
  const { requestCompletion, getDataRequests } = await startChat("anthropic", script, {
    spec: MULTI_USER_API_SPEC,
    roles: ROLES,
    agents,
  });
  for (const requestOptions of [{ token: CLERK_TOKEN }, { headers: { "x-agent-id": "biller" } }]) {
    const { toolCalls } = await requestCompletion("What do we pay?", requestOptions);
    expect(toolCalls.map(({ error }) => error && getErrorCode(error))).toEqual([
      "toolNotAllowed",
      "toolNotAllowed",
      "expansionDenied",
      "toolNotAllowed",
      undefined,
    ]);
  }
  expect(getDataRequests().map(({ url }) => url)).toEqual(["/invoices/1", "/invoices/1"]);
});
