import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sendJson, startApi } from "../../support/api.ts";
import { createTempDirectory } from "../../support/files.ts";
import { handleInvoiceRequest, INVOICE_API_SPEC } from "../../support/invoice-api.ts";
import { findExecutable } from "../../support/prerequisites.ts";
import { startVitrine } from "../../support/vitrine.ts";

const opensslPath = findExecutable("openssl");

/** Starts an HTTPS API with a certificate for `subjectAltName`, issued by a new private CA. */
async function startSecureApi(subjectAltName = "IP:127.0.0.1") {
  const directory = createTempDirectory();
  const generateCertificate = (fileName, extraOptions) => {
    const keyOptions = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${fileName}.key`;
    const args = `req -x509 -days 1 ${keyOptions} -out ${fileName}.pem -subj /CN=${fileName} ${extraOptions}`
      .trim()
      .split(" ");
    execFileSync(opensslPath, args, { cwd: directory, stdio: "pipe" });
  };
  generateCertificate("ca", "");
  generateCertificate(
    "api",
    `-CA ca.pem -CAkey ca.key -addext subjectAltName=${subjectAltName} -addext basicConstraints=CA:FALSE`,
  );
  const requests = [];
  const readPemFile = (fileName) => readFileSync(join(directory, fileName));
  const server = createServer({ key: readPemFile("api.key"), cert: readPemFile("api.pem") }, (request, response) => {
    requests.push(request);
    sendJson(response, request.url === "/openapi.json" ? INVOICE_API_SPEC : { id: "7" });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `https://127.0.0.1:${server.address().port}`, requests, tls: { ca: join(directory, "ca.pem") } };
}

/** Starts an HTTP proxy that tunnels only to `api`, and records CONNECT requests and the bytes that clients send. */
async function startProxy(api, { shouldReject = false } = {}) {
  const proxy = { ...(await startApi((_, response) => response.writeHead(405).end())), tunnels: [], tunneledData: "" };
  proxy.server.on("connect", (request, client) => {
    proxy.tunnels.push({ target: request.url, authorization: request.headers["proxy-authorization"] });
    if (shouldReject) return client.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
    const server = connect(new URL(api.url).port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    client.on("data", (chunk) => (proxy.tunneledData += chunk));
    for (const [source, destination] of [
      [client, server],
      [server, client],
    ])
      source.on("error", () => destination.destroy()).pipe(destination);
  });
  return proxy;
}

function stubEnvironment(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

async function getInvoiceFrom({ url, tls }, spec = INVOICE_API_SPEC) {
  return (await startVitrine({ spec, upstream: { url, tls } })).call("invoices.get", { id: 7 });
}

describe.skipIf(!opensslPath)("a private CA", () => {
  test("is trusted for the API and its spec only when upstream.tls.ca is set", async () => {
    const api = await startSecureApi();
    expect((await getInvoiceFrom({ url: api.url })).text).toContain("upstream.tls.ca");
    expect(api.requests).toEqual([]);
    expect((await getInvoiceFrom(api, `${api.url}/openapi.json`)).data).toEqual({ id: "7" });
  });

  test("does not disable host name verification", async () => {
    const api = await startSecureApi("DNS:other.example");
    expect((await getInvoiceFrom(api)).error.data).toEqual({ status: 502 });
    expect(api.requests).toEqual([]);
  });

  test("is enforced through HTTPS_PROXY, and the proxy cannot read the credential", async () => {
    const api = await startSecureApi();
    const proxy = await startProxy(api);
    stubEnvironment({ HTTPS_PROXY: proxy.url });
    expect((await getInvoiceFrom(api)).data).toEqual({ id: "7" });
    expect(proxy.tunnels).toEqual([{ target: new URL(api.url).host }]);
    expect(proxy.tunneledData).toMatch(/^(?!.*test-token).+$/s);
    expect((await getInvoiceFrom({ url: api.url })).failed).toBe(true);
    expect(api.requests).toHaveLength(1);
  });
});

describe("proxy variables", () => {
  test.each(["HTTP_PROXY", "http_proxy"])("%s is used, and its password is sent only to the proxy", async (name) => {
    const api = await startApi(handleInvoiceRequest);
    const proxy = await startProxy(api);
    stubEnvironment({ [name]: proxy.url.replace("//", "//me:pass@") });
    expect((await getInvoiceFrom(api)).data.id).toBe("7");
    expect(proxy.tunnels).toEqual([{ target: new URL(api.url).host, authorization: `Basic ${btoa("me:pass")}` }]);
    expect(api.requests[0].headers).not.toHaveProperty("proxy-authorization");
  });

  test("NO_PROXY bypasses the proxy", async () => {
    const api = await startApi(handleInvoiceRequest);
    const proxy = await startProxy(api);
    stubEnvironment({ HTTP_PROXY: proxy.url, NO_PROXY: "127.0.0.1" });
    expect((await getInvoiceFrom(api)).data.id).toBe("7");
    expect(proxy.tunnels).toEqual([]);
  });

  test("a proxy that rejects the tunnel causes a 502, and is not bypassed", async () => {
    const api = await startApi(handleInvoiceRequest);
    stubEnvironment({ HTTP_PROXY: (await startProxy(api, { shouldReject: true })).url });
    expect((await getInvoiceFrom(api)).error.data).toEqual({ status: 502 });
    expect(api.requests).toEqual([]);
  });
});
