import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { buildQueryParameter, buildSpec, sendJson } from "../support/api.ts";
import { startProxy } from "../support/vitrine.ts";

const CARD_NUMBER = "4242424242424242";
const IBAN = "DE89370400440532013000";
const CARD = {
  id: 1,
  number: CARD_NUMBER,
  cvc: "hunter1",
  iban: IBAN,
  headers: { Authorization: "Bearer hunter2" },
  settings: [{ name: "api_key", value: "hunter3" }],
};

test("masks the same values in list, get, SQL, CSV, errors and the audit log", async () => {
  const spec = buildSpec({
    "/cards": { parameters: [buildQueryParameter("pan"), buildQueryParameter("filter")] },
    "/cards/{id}": {},
    "/exports/{id}": { mediaType: "text/csv" },
  });
  const { call, settings } = await startProxy(spec, (request, response) => {
    if (request.url.startsWith("/exports"))
      return response
        .writeHead(200, { "content-type": "text/csv" })
        .end(`iban,cvc,pan\n${`${IBAN},hunter1,${CARD_NUMBER}\n`.repeat(2000)}`);
    if (request.url === "/cards/2")
      return sendJson(response, { message: `Card ${CARD_NUMBER} of ${IBAN} expired` }, 400);
    return request.url === "/cards/1" ? CARD : [CARD];
  });
  for (const [tool, args] of [
    ["cards.list", { pan: CARD_NUMBER, filter: "password eq 'hunter4'" }],
    ["cards.get", { id: 1 }],
    ["cards.get", { id: 2 }],
    ["exports.get", { id: 1 }],
    ["sql.query", { sql: "SELECT * FROM cards c, cards_settings s" }],
  ]) {
    const { text } = await call(tool, args);
    expect(text).toContain(IBAN);
    expect(text).toContain("[masked]");
    expect(text).not.toMatch(/hunter|424242/);
  }
  const auditLog = readFileSync(settings.audit.path, "utf8");
  expect(auditLog).toContain("password eq '[masked]'");
  expect(auditLog).not.toMatch(/hunter|42424242/);
});
