import { expect, test } from "vitest";
import { buildSpec, startApi } from "../../support/api.ts";
import { startProxy } from "../../support/vitrine.ts";

async function fetchFile(type, body, { declaredType = type, settings, headers, args } = {}) {
  const spec = buildSpec({ "/files/{id}": { mediaType: declaredType.split(";")[0] } });
  const { call } = await startProxy(
    spec,
    (_, response) => response.writeHead(200, { "content-type": type, ...headers }).end(body),
    settings,
  );
  return call("files.get", { id: 1, ...args });
}

test.each([
  ["text/csv; charset=windows-1250", Buffer.from([0xb3, 0xf3, 0x64, 0x9f]), "łódź"],
  ["text/csv; charset=windows-1252", Buffer.from([0x80, 0x35]), "€5"],
  ["text/plain; charset=utf-16le", Buffer.from("円 5", "utf16le"), "円 5"],
  ["text/csv", Buffer.from('\ufeffa;"b"\r\n1;2\r\n'), 'a;"b"\r\n1;2\r\n'],
  ["application/xml", Buffer.from("<a>1</a>"), "<a>1</a>"],
  ["application/json; charset=iso-8859-1", Buffer.from('{"a": "é"}', "latin1"), '{"a":"é"}'],
  ["application/json", Buffer.from('\ufeff{"a":1}'), '{"a":1}'],
])("decodes %s as text", async (type, bytes, expectedText) => {
  expect((await fetchFile(type, bytes)).text).toBe(expectedText);
});

test("masks JSON that is sent as text/plain", async () => {
  expect((await fetchFile("text/plain", '{"password": "x"}', { declaredType: "application/json" })).text).toBe(
    '{"password":"[masked]"}',
  );
});

test("returns an image as image content, and another file as an embedded resource", async () => {
  const bytes = Buffer.from([0x89, 0x50, 0, 0xff]);
  expect((await fetchFile("image/png", bytes)).result.content).toEqual([
    { type: "image", mimeType: "image/png", data: bytes.toString("base64") },
  ]);
  expect((await fetchFile("application/pdf", bytes)).result.content).toEqual([
    {
      type: "resource",
      resource: {
        uri: expect.stringMatching(/\/files\/1$/),
        mimeType: "application/pdf",
        blob: bytes.toString("base64"),
      },
    },
  ]);
});

test("rejects a file larger than limits.fileMb", async () => {
  expect(
    await fetchFile("application/pdf", Buffer.alloc(2 ** 20 + 1), { settings: { limits: { fileMb: 1 } } }),
  ).toMatchObject({
    errorCode: "fileTooLarge",
    text: expect.stringContaining("limits.fileMb"),
  });
});

test("follows a redirect only to upstream.downloadHosts, and sends no credential there", async () => {
  const downloadHost = await startApi((_, response) =>
    response.writeHead(200, { "content-type": "application/pdf" }).end("%PDF-1.7"),
  );
  const spec = buildSpec({ "/files/{id}": { mediaType: "application/pdf" } });
  const sendRedirect = (_, response) => response.writeHead(302, { location: `${downloadHost.url}/f?sig=1` }).end();
  const defaultProxy = await startProxy(spec, sendRedirect);
  expect((await defaultProxy.call("files.get", { id: 1 })).text).toContain("upstream.downloadHosts");
  expect(downloadHost.requests).toEqual([]);

  const allowingProxy = await startProxy(spec, sendRedirect, {
    upstream: { downloadHosts: [new URL(downloadHost.url).host], headers: { tenant: "t" } },
  });
  const { result } = await allowingProxy.call("files.get", { id: 1 }, { headers: { instance: "i" } });
  expect(atob(result.content[0].resource.blob)).toBe("%PDF-1.7");
  expect(Object.keys(downloadHost.requests[0].headers).sort()).toEqual(["accept-encoding", "connection", "host"]);
});

test("truncates long CSV at a record boundary, and appends a notice", async () => {
  const line = '12345.67,"a cell\nof two lines"\n';
  const { text } = await fetchFile("text/csv", line.repeat(100), { settings: { limits: { resultChars: 1000 } } });
  expect(text.length).toBeLessThanOrEqual(1000);
  expect(text).toMatch(/^(12345\.67,"a cell\nof two lines"\n)+\[Truncated: .*]$/);
});

test("appends a notice to text that has a next page", async () => {
  expect((await fetchFile("text/csv", "a\n1", { headers: { link: '</files/1?page=2>; rel="next"' } })).text).toMatch(
    /^a\n1\n\[Incomplete/,
  );
});

test.each(["text/html", "application/json"])("reports a login page that is sent as %s", async (type) => {
  const { error, errorCode } = await fetchFile(type, "<!DOCTYPE html><title>Sign in</title>", {
    declaredType: "application/json",
  });
  expect(errorCode).toBe("htmlResponse");
  expect(error).toMatchObject({
    code: -32000,
    data: { status: 502 },
    message: expect.stringMatching(/HTML.*"Sign in".*login/),
  });
});

test("returns HTML that the spec declares", async () => {
  expect((await fetchFile("text/html", "<html>Invoice</html>")).text).toBe("<html>Invoice</html>");
});

test("rejects _fields for a text response", async () => {
  expect((await fetchFile("text/csv", "a,b", { args: { _fields: ["a"] } })).errorCode).toBe("fieldsOnNonJsonResponse");
});
