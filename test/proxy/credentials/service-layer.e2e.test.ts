import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { savePin } from "../../../src/settings/tls-pins.ts";
import { OPENSSL_PATH } from "../../support/certificates.ts";
import { runCli } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/files.ts";
import { buildServiceLayerAuth, PASSWORD, startServiceLayer } from "../../support/service-layer.ts";
import { startStdioClient } from "../../support/stdio-client.ts";

async function startServiceLayerWithProfiles(version, authByProfile, { isPinned = true } = {}) {
  const serviceLayer = await startServiceLayer();
  const url = `${serviceLayer.origin}/b1s/${version}`;
  const profiles = Object.entries(authByProfile).map(([name, auth]) => [name, { upstream: { auth } }]);
  const settings = { spec: `${url}/$metadata`, upstream: { url }, profiles: Object.fromEntries(profiles) };
  const cwd = createTempDirectory({ "vitrine.json": settings });
  const stateDir = join(cwd, "state");
  if (isPinned) savePin(serviceLayer.origin, serviceLayer.certificate.fingerprint, stateDir);
  return { serviceLayer, stateDir, options: { cwd, env: { VITRINE_STATE_DIR: stateDir } } };
}

describe.skipIf(!OPENSSL_PATH).each(["v1", "v2"])("Service Layer %s", (version) => {
  test("rejects the certificate until it is pinned, and `trust` sends no request", async () => {
    const { serviceLayer, stateDir, options } = await startServiceLayerWithProfiles(
      version,
      { north: buildServiceLayerAuth("NORTH") },
      { isPinned: false },
    );
    const unpinnedCheck = await runCli(["check"], options);
    expect(unpinnedCheck).toMatchObject({ code: 1, stdout: expect.stringContaining('"vitrine trust north"') });
    const declinedTrust = await runCli(["trust", "north"], { ...options, input: "n\n" });
    expect(declinedTrust).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(serviceLayer.certificate.fingerprint),
    });
    expect(() => statSync(join(stateDir, "pins.json"))).toThrow();
    expect((await runCli(["trust", "nor"], { ...options, input: "y\n" })).code).toBe(0);
    expect(serviceLayer.bytesRead).toBe(0);

    const pinsPath = join(stateDir, "pins.json");
    expect(statSync(pinsPath).mode & 0o777).toBe(0o600);
    expect(JSON.parse(readFileSync(pinsPath, "utf8"))).toEqual({
      version: 1,
      pins: { [serviceLayer.origin]: serviceLayer.certificate.fingerprint },
    });
    expect(await runCli(["check"], options)).toMatchObject({ code: 0, stdout: expect.stringContaining("north: ok") });
    expect(serviceLayer).toMatchObject({ loginCompanies: ["NORTH"], logoutCount: 1 });
    expect(serviceLayer.bytesRead).toBeGreaterThan(0);
  });

  test("logs in once, shares one new login among 20 calls after session expiry, and logs out at exit", async () => {
    const { serviceLayer, options } = await startServiceLayerWithProfiles(version, {
      north: buildServiceLayerAuth("NORTH"),
    });
    const client = startStdioClient([], options);
    const list = JSON.parse(await client.call("orders.list", { _rows: 100 }));
    expect(list).toMatchObject({ profile: "north", complete: true, next: null });
    expect(list.items).toHaveLength(45);
    expect(serviceLayer.loginCompanies).toHaveLength(1);

    serviceLayer.sessions.clear();
    const ids = Array.from({ length: 20 }, (_, index) => index + 1);
    const orders = await Promise.all(ids.map((DocEntry) => client.call("orders.get", { DocEntry })));
    expect(orders.map((order) => JSON.parse(order).DocEntry)).toEqual(ids);
    expect(serviceLayer.loginCompanies).toHaveLength(2);
    expect(await client.call("orders.get", { DocEntry: 999 })).toMatch(/"north".*404.*No matching records/);

    expect((await client.closeStdin()).code).toBe(0);
    expect(serviceLayer.sessions.size).toBe(0);
    const posts = serviceLayer.requests.filter(({ method }) => method !== "GET").map(({ resource }) => resource);
    expect(posts).toEqual(["Login", "Login", "Logout"]);
  });

  test("preserves every digit in the keys, lists and totals of two companies across session expiry", async () => {
    const { serviceLayer, options } = await startServiceLayerWithProfiles(version, {
      north: buildServiceLayerAuth("NORTH"),
      south: buildServiceLayerAuth("SOUTH"),
    });
    const client = startStdioClient([], options);
    const record = await client.call("ledger.get", { _profile: "north", Code: "O'Brien", Serial: "9007199254740995" });
    expect(record).toMatch(/"Serial":"?9007199254740995\b.*"Amount":"?12345678901234567\.89\b/);
    const namesPage = JSON.parse(
      await client.call("orders.list", { _profile: "north", select: "CardName", _rows: 100 }),
    );
    expect(namesPage).toMatchObject({ complete: true, items: { length: 45 } });

    serviceLayer.sessions.clear();
    const queryRows = async (_profile, sql) => JSON.parse(await client.call("sql.query", { _profile, sql })).rows;
    const totalsSql = "SELECT sum(Amount), max(Serial), min(Code) FROM ledger";
    expect(await Promise.all([queryRows("north", totalsSql), queryRows("south", totalsSql)])).toEqual([
      [["24691357802469135.7800", "9007199254740995", "0012"]],
      [["0.2000", "9007199254740995", "0012"]],
    ]);
    expect(serviceLayer.loginCompanies.toSorted()).toEqual(["NORTH", "NORTH", "SOUTH", "SOUTH"]);
    expect(await queryRows("north", "SELECT sum(DocTotal) FROM orders WHERE DocEntry > 5")).toEqual([["1030.0000"]]);
    expect(serviceLayer.requests.at(-1).query.get("$filter")).toBe("DocEntry ge 5");
    const selectArguments = { _profile: "south", arguments: { orders: { select: ["CardName"] } } };
    const sum = await client.call("sql.query", { ...selectArguments, sql: "SELECT sum(DocTotal) FROM orders" });
    expect(JSON.parse(sum).rows).toEqual([["472.5000"]]);
  });

  test("rejects a changed certificate before sending any data, until it is pinned", async () => {
    const { serviceLayer, options } = await startServiceLayerWithProfiles(version, {
      north: buildServiceLayerAuth("NORTH"),
    });
    const client = startStdioClient([], options);
    expect(await client.call("orders.get", { DocEntry: 1 })).toContain("NORTH customer");
    const { fingerprint } = serviceLayer.rotateCertificate();
    serviceLayer.bytesRead = 0;
    const errorMessage = await client.call("orders.get", { DocEntry: 1 });
    expect(errorMessage).toContain(serviceLayer.certificate.fingerprint);
    expect(errorMessage).toContain("502");
    expect(errorMessage).toContain(fingerprint);
    expect((await runCli(["trust", "--fingerprint", serviceLayer.certificate.fingerprint], options)).code).toBe(1);
    expect(serviceLayer.bytesRead).toBe(0);

    const confirmedTrust = await runCli(
      ["trust", "--fingerprint", fingerprint.replaceAll(":", "").toLowerCase()],
      options,
    );
    expect(confirmedTrust).toMatchObject({ code: 0, stdout: expect.stringContaining("CHANGED") });
    expect(await client.call("orders.get", { DocEntry: 1 })).toContain("NORTH customer");
  });
});

describe.skipIf(!OPENSSL_PATH)("two companies at one URL", () => {
  test("concurrent calls never share data, cookies, cursors or cached tables", async () => {
    const { serviceLayer, options } = await startServiceLayerWithProfiles("v2", {
      north: buildServiceLayerAuth("NORTH"),
      south: buildServiceLayerAuth("SOUTH"),
    });
    const client = startStdioClient([], options);
    const profileNames = Array.from({ length: 30 }, (_, index) => (index % 2 ? "north" : "south"));
    const lists = await Promise.all(profileNames.map((_profile) => client.call("orders.list", { _profile, _rows: 5 })));
    for (const [index, text] of lists.entries()) {
      expect(JSON.parse(text).profile).toBe(profileNames[index]);
      expect(new Set(text.match(/NORTH|SOUTH/g))).toEqual(new Set([profileNames[index].toUpperCase()]));
    }
    expect(serviceLayer.loginCompanies.toSorted()).toEqual(["NORTH", "SOUTH"]);
    const _cursor = JSON.parse(lists[0]).next;
    expect(await client.call("orders.list", { _profile: "north", _cursor })).toContain('"_cursor"');
    expect(await client.call("orders.list", { _profile: "south", _cursor })).toContain('"DocEntry":6');

    const sql = "SELECT count(*)::INT AS n, min(CardName) AS name FROM orders";
    for (const _ of ["loaded", "cached"]) {
      const totals = await Promise.all(
        ["north", "south"].map((_profile) => client.call("sql.query", { _profile, sql })),
      );
      expect(totals.map((text) => JSON.parse(text))).toMatchObject([
        { profile: "north", rows: [[45, "NORTH customer 0"]] },
        { profile: "south", rows: [[30, "SOUTH customer 0"]] },
      ]);
    }
    client.child.kill("SIGTERM");
    await client.exited;
    expect(serviceLayer.sessions.size).toBe(0);
  });

  test("a wrong password is sent once and never displayed, and does not affect the other company", async () => {
    const { serviceLayer, options } = await startServiceLayerWithProfiles("v1", {
      north: buildServiceLayerAuth("NORTH"),
      south: buildServiceLayerAuth("SOUTH", "not-this-one"),
    });
    const client = startStdioClient([], options);
    const listSouthOrders = () => client.call("orders.list", { _profile: "south" });
    const texts = await Promise.all([listSouthOrders(), listSouthOrders(), listSouthOrders()]);
    // A profile that failed to open is retried after 1 s. The timer is in the child process, so it cannot be faked.
    await new Promise((resolve) => setTimeout(resolve, 1100));
    texts.push(await listSouthOrders(), await client.call("vitrine.check", { _profile: "south" }));
    for (const text of texts) expect(text).toMatch(/Fail to get DB Credentials.*upstream\.auth\.serviceLayer/);
    expect(serviceLayer.loginCompanies.toSorted()).toEqual(["NORTH", "SOUTH"]);
    expect(await client.call("orders.list", { _profile: "north" })).toContain("NORTH customer");
    const profileList = await client.call("vitrine.profiles");
    expect(JSON.parse(profileList).profiles).toMatchObject([{ company: "NORTH", ready: true }, { ready: false }]);
    const { stderr } = await client.closeStdin();
    expect([...texts, profileList, stderr].join()).not.toMatch(new RegExp(`not-this-one|${PASSWORD.slice(0, 9)}`));
  });

  test("a missing password fails without a request, and `call` logs in only to the selected company", async () => {
    const { serviceLayer, options } = await startServiceLayerWithProfiles("v2", {
      north: buildServiceLayerAuth("NORTH"),
      south: buildServiceLayerAuth("SOUTH", "${SOUTH_PASSWORD}"),
    });
    const { code, stdout } = await runCli(["check"], options);
    expect(code).toBe(1);
    expect(stdout).toMatch(/north: ok[\s\S]*south: FAILED[\s\S]*SOUTH_PASSWORD/);
    expect(serviceLayer.loginCompanies).toEqual(["NORTH"]);
    const env = { ...options.env, SOUTH_PASSWORD: PASSWORD };
    const callResult = await runCli(["call", "orders.get", '{"DocEntry":2,"_profile":"so"}'], { ...options, env });
    expect(callResult.stdout).toContain("SOUTH customer 1");
    expect(serviceLayer).toMatchObject({ loginCompanies: ["NORTH", "SOUTH"], logoutCount: 2 });
  });
});
