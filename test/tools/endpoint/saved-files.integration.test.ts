import { expect, test } from "vitest";
import { buildSpec, startApi } from "../../support/api.ts";
import { startVitrine } from "../../support/vitrine.ts";

test("a client that saves files gets a whole text document, with secrets masked in its content and its name", async () => {
  const api = await startApi((_request, response) => {
    const headers = {
      "content-type": "text/csv",
      "content-disposition": "attachment; filename=stored-api-key-0123456789.csv",
    };
    response.writeHead(200, headers).end(`id,password\n${"1,hunter2\n".repeat(200)}2,hunter2\n`);
  });
  const spec = buildSpec({
    "/documents/{id}": { parameters: [{ name: "id", in: "path", required: true, schema: { type: "string" } }] },
  });
  const upstream = { url: api.url, auth: { bearer: "stored-api-key-0123456789" } };
  const { rpc } = await startVitrine({ spec, upstream, limits: { resultChars: 500 } }, { trustLocal: true });
  const params = { name: "documents.get", arguments: { id: "1" }, _meta: { "vitrine/savesFiles": true } };
  const [{ resource, _meta }] = (await rpc("tools/call", params, { token: null })).result.content;
  expect(atob(resource.blob).trim().split("\n")).toHaveLength(202);
  expect(_meta["vitrine/fileName"]).toMatch(/\.csv$/);
  expect(atob(resource.blob) + _meta["vitrine/fileName"]).not.toMatch(/hunter2|stored-api-key-0123456789/);
});
