import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { sendJson, startApi } from "../../support/api.ts";
import { INVOICE_API_SPEC, startInvoiceProxy } from "../../support/invoice-api.ts";
import { startProxy } from "../../support/vitrine.ts";

const BASIC_SPEC = {
  ...INVOICE_API_SPEC,
  security: [{ basic: [] }],
  components: { securitySchemes: { basic: { type: "http", scheme: "basic" } } },
};

test("forwards any scheme, and rejects a scheme without a token", async () => {
  const { call, api } = await startProxy(BASIC_SPEC, () => ({ id: 7 }));
  const getInvoice = (authorization: string) => call("invoices.get", { id: 7 }, { headers: { authorization } });
  const values = [`Basic ${btoa("ann:pass")}`, "Token abc", 'OAuth key="a", signature="b"', "bare-token"];
  for (const value of values) expect((await getInvoice(value)).data).toEqual({ id: 7 });
  for (const value of ["Bearer", "token", ""]) expect((await getInvoice(value)).status).toBe(401);
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual(values);
});

test("the scheme is part of the identity key, and not of the rate limit account", async () => {
  const { service } = await startInvoiceProxy();
  const callers = await Promise.all(
    ["Bearer abc", "Token abc", "Basic abc", "abc"].map((authorization) =>
      service.access.identifyCaller({ authorization }),
    ),
  );
  expect(new Set(callers.map(({ identityKey }) => identityKey)).size).toBe(4);
  expect(new Set(callers.map(({ accounts }) => accounts[0])).size).toBe(1);
});

test.each(["Basic", "Bearer Basic"])("masks a %s credential in its encoded and decoded forms", async (scheme) => {
  const password = "correct-horse-battery";
  const encoded = btoa(`ann:${password}`);
  const echo = `${encoded} is ann:${password}, or ${password}`;
  const { call, settings } = await startProxy(BASIC_SPEC, ({ path }, response) =>
    sendJson(response, { detail: echo }, path.endsWith("/7") ? 200 : 400),
  );
  const options = { headers: { authorization: `${scheme} ${encoded}` } };
  await call("invoices.list", { status: echo }, options);
  const texts = [
    (await call("invoices.get", { id: 7 }, options)).text,
    (await call("invoices.get", { id: 8 }, options)).text,
    readFileSync(`${settings.stateDir}/audit.jsonl`, "utf8"),
  ];
  for (const text of texts) {
    expect(text).toContain("[masked]");
    expect(text).not.toMatch(new RegExp(`${password}|${encoded}`));
  }
});

test.each([
  { mode: "jwt", audience: "vitrine" },
  { mode: "oauth", secret: "0123456789abcdef0123456789abcdef" },
])("$mode mode accepts no scheme other than Bearer", async (auth) => {
  const issuer = await startApi(() => ({}));
  const { service } = await startInvoiceProxy(
    auth.mode === "jwt"
      ? { auth: { ...auth, issuer: issuer.url }, upstream: { auth: { bearer: "stored" } } }
      : { auth },
  );
  for (const authorization of ["Token abc", `Basic ${btoa("a:b")}`, "abc"])
    await expect(service.access.identifyCaller({ authorization })).rejects.toMatchObject({
      code: "unsupportedAuthScheme",
    });
});
