import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { createVitrine } from "../../../src/index.ts";
import { resolveSettings } from "../../../src/settings/settings.ts";
import { savePin } from "../../../src/settings/tls-pins.ts";
import { sendJson, startApi } from "../../support/api.ts";
import { createCertificate, OPENSSL_PATH } from "../../support/certificates.ts";
import { runCli } from "../../support/cli.ts";
import { COMPANY_API_SPEC } from "../../support/company-api.ts";
import { createTempDirectory } from "../../support/files.ts";
import { startVitrine } from "../../support/vitrine.ts";

afterEach(() => vi.unstubAllEnvs());

/** Starts an HTTPS API that closes the connection after each response, so that every call needs a new handshake. */
async function startSecureApi(certificate) {
  const requests = [];
  const server = createServer(certificate, (request, response) => {
    requests.push({ resumed: request.socket.isSessionReused() });
    sendJson(response, request.method === "POST" ? { access_token: "t" } : { id: 1 }, 200, { connection: "close" });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { server, requests, url: `https://127.0.0.1:${server.address().port}` };
}

/** Starts an HTTP proxy that tunnels every CONNECT request to `api`. */
async function startProxy(api) {
  const proxy = { ...(await startApi(() => ({}))), tunnelCount: 0 };
  proxy.server.on("connect", (_, client) => {
    proxy.tunnelCount++;
    const apiSocket = connect(api.server.address().port, "127.0.0.1", () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(apiSocket).pipe(client);
    });
    for (const socket of [client, apiSocket]) socket.on("error", () => {});
  });
  return proxy;
}

describe.skipIf(!OPENSSL_PATH)("TLS", () => {
  test("upstream.tls.ca applies only to its profile, and the host name is still verified", async () => {
    const issuer = createCertificate({ commonName: "Company CA" });
    const validApi = await startSecureApi(createCertificate({ ipAddress: "127.0.0.1", issuer }));
    const wrongNameApi = await startSecureApi(createCertificate({ ipAddress: "127.0.0.2", issuer }));
    const tls = { ca: issuer.certPath };
    const profiles = {
      with: { upstream: { url: validApi.url, tls } },
      without: { upstream: { url: validApi.url } },
      wrongName: { upstream: { url: wrongNameApi.url, tls } },
    };
    const vitrine = await startVitrine({ spec: COMPANY_API_SPEC, profiles }, { trustLocal: true });
    const getInvoice = (_profile) => vitrine.call("invoices.get", { id: 1, _profile }, { token: null });
    expect((await getInvoice("with")).data).toEqual({ id: 1 });
    expect(await getInvoice("without")).toMatchObject({
      errorCode: "certificateUntrusted",
      text: expect.stringMatching(/upstream\.tls\.ca.*vitrine trust without/),
    });
    expect((await getInvoice("wrongName")).text).toContain("ERR_TLS_CERT_ALTNAME_INVALID");
    expect([validApi.requests.length, wrongNameApi.requests.length]).toEqual([1, 0]);
  });

  test.each(["directly", "through a proxy", "with NO_PROXY"])(
    "verifies a pin on every connection %s",
    async (route) => {
      const certificate = createCertificate();
      const api = await startSecureApi(certificate);
      const proxy = await startProxy(api);
      if (route !== "directly") vi.stubEnv("HTTPS_PROXY", proxy.url.replace("http://", ""));
      if (route === "with NO_PROXY") vi.stubEnv("NO_PROXY", "127.0.0.1");
      const stateDir = createTempDirectory();
      const args = ["trust", "--upstream", api.url, "--fingerprint", certificate.fingerprint];
      expect((await runCli(args, { env: { VITRINE_STATE_DIR: stateDir } })).code).toBe(0);
      const vitrine = await startVitrine({ spec: COMPANY_API_SPEC, upstream: { url: api.url } }, { stateDir });
      const getInvoice = () => vitrine.call("invoices.get", { id: 1 });
      expect([(await getInvoice()).data, (await getInvoice()).data]).toEqual([{ id: 1 }, { id: 1 }]);

      api.server.setSecureContext({ ...createCertificate(), ticketKeys: api.server.getTicketKeys() });
      expect(await getInvoice()).toMatchObject({ errorCode: "certificateChanged", error: { data: { status: 502 } } });
      expect(api.requests).toEqual([{ resumed: false }, { resumed: false }]);
      expect(proxy.tunnelCount > 0).toBe(route === "through a proxy");
    },
  );

  test("sends no secret to a self-signed token endpoint until its URL is pinned", async () => {
    const certificate = createCertificate();
    const [tokenServer, api] = [await startSecureApi(certificate), await startApi(() => ({ id: 1 }))];
    const auth = { clientCredentials: { tokenUrl: `${tokenServer.url}/token`, clientId: "a", clientSecret: "b" } };
    const stateDir = createTempDirectory();
    async function getInvoice() {
      const vitrine = await startVitrine(
        { spec: COMPANY_API_SPEC, upstream: { url: api.url, auth } },
        { stateDir, trustLocal: true },
      );
      return (await vitrine.call("invoices.get", { id: 1 }, { token: null })).text;
    }
    expect(await getInvoice()).toContain(`"vitrine trust ${tokenServer.url}"`);
    await runCli(["trust", tokenServer.url], { env: { VITRINE_STATE_DIR: stateDir }, input: "yes\n" });
    expect(tokenServer.requests).toEqual([]);
    expect(await getInvoice()).toBe('{"id":1}');
  });

  test("a pin applies to one origin, and takes precedence over a CA", async () => {
    const certificate = createCertificate({ ipAddress: "127.0.0.1" });
    const [api, secondApi] = [await startSecureApi(certificate), await startSecureApi(certificate)];
    const stateDir = createTempDirectory();
    savePin(api.url, certificate.fingerprint, stateDir);
    const serverWithoutPin = await startVitrine(
      { spec: COMPANY_API_SPEC, upstream: { url: secondApi.url } },
      { stateDir },
    );
    expect((await serverWithoutPin.call("invoices.get", { id: 1 })).errorCode).toBe("certificateUntrusted");
    savePin(secondApi.url, createCertificate().fingerprint, stateDir);
    const serverWithCa = await startVitrine(
      { spec: COMPANY_API_SPEC, upstream: { url: secondApi.url, tls: { ca: certificate.certPath } } },
      { stateDir },
    );
    expect((await serverWithCa.call("invoices.get", { id: 1 })).errorCode).toBe("certificateChanged");
    expect(secondApi.requests).toEqual([]);
  });
});

test("start-up fails for a pin behind a SOCKS proxy, or an invalid pins.json", async () => {
  const mockServer = await startApi(() => ({}));
  const stateDir = createTempDirectory();
  const upstream = { url: mockServer.url.replace("http:", "https:") };
  savePin(upstream.url, Array(32).fill("AB").join(":"), stateDir);
  vi.stubEnv("HTTPS_PROXY", mockServer.url.replace("http:", "socks5:"));
  await expect(startVitrine({ spec: COMPANY_API_SPEC, upstream }, { stateDir })).rejects.toMatchObject({
    code: "invalidSetting",
    message: expect.stringContaining("HTTPS_PROXY"),
  });
  for (const content of [
    "{",
    '{"version":2,"pins":{}}',
    '{"version":1,"pins":null}',
    '{"version":1,"pins":{"a":"b"}}',
  ]) {
    writeFileSync(join(stateDir, "pins.json"), content);
    expect(() => resolveSettings({ upstream }, { stateDir })).toThrow(
      expect.objectContaining({ code: "unsupportedStoredFormat", message: expect.stringContaining("pins.json") }),
    );
  }
});

test("no setting or variable disables certificate verification", async () => {
  const url = (await startApi(() => ({}))).url.replace("http:", "https:");
  await expect(createVitrine({ upstream: { url, tls: { rejectUnauthorized: false } } })).rejects.toMatchObject({
    code: "settingsSchemaViolation",
    message: expect.stringContaining("rejectUnauthorized"),
  });
  vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
  await expect(createVitrine({ upstream: { url } })).rejects.toMatchObject({
    code: "insecureTransport",
    message: expect.stringContaining("NODE_TLS_REJECT_UNAUTHORIZED"),
  });
  const commands = [
    ["serve", "--upstream", url],
    ["stdio", "--upstream", url],
    ["stdio", "--remote", url],
    ["login", url],
  ];
  for (const args of commands)
    expect(await runCli(args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("NODE_TLS_REJECT_UNAUTHORIZED"),
    });
});
