/** `vitrine trust URL` can pin servers other than the API. Each must then be accepted with that certificate only. */
import { once } from "node:events";
import { connect } from "node:net";
import { createServer } from "node:tls";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { savePin } from "../../src/settings/tls-pins.ts";
import { startApi } from "../support/api.ts";
import { createCertificate, OPENSSL_PATH } from "../support/certificates.ts";
import { startTestModel } from "../support/chat.ts";
import { createTempDirectory } from "../support/files.ts";
import { startJwtIssuer } from "../support/jwt-issuer.ts";
import { startMultiUserProxy } from "../support/multi-user-api.ts";
import {
  callWithToken,
  registerOAuthClient,
  startOAuthProxy,
  startUpstreamOAuthServer,
} from "../support/oauth-flow.ts";
import { startVitrine } from "../support/vitrine.ts";

/** Starts a proxy with a self-signed certificate in front of `targetUrl`. `savePin` pins that certificate, or another. */
async function startTlsProxy(targetUrl) {
  const { port, pathname } = new URL(targetUrl);
  const certificate = createCertificate();
  const server = createServer(certificate, (socket) => {
    const targetSocket = connect(Number(port), "127.0.0.1");
    for (const stream of [socket, targetSocket]) stream.on("error", () => {});
    socket.pipe(targetSocket).pipe(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const origin = `https://127.0.0.1:${server.address().port}`;
  return {
    url: origin + pathname,
    savePin: ({ stateDir }, { fingerprint } = certificate) => savePin(origin, fingerprint, stateDir),
  };
}

describe.skipIf(!OPENSSL_PATH)("a certificate pin applies to", () => {
  test("the issuer's JWKS endpoint", async () => {
    const issuer = await startJwtIssuer();
    const jwksProxy = await startTlsProxy(`${issuer.url}/keys`);
    const { createUserClient, settings } = await startMultiUserProxy({
      logLevel: "silent",
      auth: { mode: "jwt", issuer: issuer.url, audience: "vitrine", jwksUrl: jwksProxy.url },
      upstream: { auth: { bearer: "stored-token" } },
    });
    const ann = createUserClient(await issuer.signToken());
    expect((await ann.call()).errorCode).toBe("issuerUnavailable");
    jwksProxy.savePin(settings, createCertificate());
    expect((await ann.call()).errorCode).toBe("issuerUnavailable");
    jwksProxy.savePin(settings);
    expect((await ann.call()).data.reader).toBe("service");
  });

  test("the API's token endpoint in oauth mode", async () => {
    const { signInSettings, handleApiRequest } = await startUpstreamOAuthServer();
    const tokenProxy = await startTlsProxy(signInSettings.tokenUrl);
    const { url, settings, service } = await startOAuthProxy(
      { auth: { signIn: { ...signInSettings, tokenUrl: tokenProxy.url } } },
      handleApiRequest,
    );
    const client = await registerOAuthClient(url);
    const getHtmlAfterSignIn = async () => (await (await client.authorize()).submitForm({ choice: "signIn" })).html;
    expect(await getHtmlAfterSignIn()).toContain(`vitrine trust ${new URL(tokenProxy.url).origin}`);
    tokenProxy.savePin(settings, createCertificate());
    const recordEvent = vi.spyOn(service.recorder, "record");
    expect(await getHtmlAfterSignIn()).toContain(new URL(tokenProxy.url).host);
    expect(recordEvent.mock.lastCall[0].error.code).toBe("certificateChanged");
    tokenProxy.savePin(settings);
    const { access_token } = await client.obtainTokens({ choice: "signIn" });
    expect((await callWithToken(url, access_token)).data.items[0].reader).toBe("ann");
  });

  test("the chat provider", async () => {
    const model = await startTestModel("anthropic", [{ text: "Done." }]);
    const providerProxy = await startTlsProxy(model.settings.baseUrl);
    const [api, stateDir] = [await startApi(() => []), createTempDirectory()];
    async function requestChatAnswer() {
      const chat = { ...model.settings, baseUrl: providerProxy.url };
      const { url } = await startVitrine({ upstream: { url: api.url }, chat }, { stateDir, trustLocal: true });
      const body = JSON.stringify({ stream: false, messages: [{ role: "user", content: "How much?" }] });
      return (await fetch(`${url}/api/chat`, { method: "POST", body })).json();
    }
    expect((await requestChatAnswer()).error.data.status).toBe(502);
    providerProxy.savePin({ stateDir }, createCertificate());
    expect((await requestChatAnswer()).error.data.status).toBe(502);
    expect(model.requests).toEqual([]);
    providerProxy.savePin({ stateDir });
    expect((await requestChatAnswer()).text).toBe("Done.");
  });
});
