import { once } from "node:events";
import { createServer } from "node:https";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sendJson, startApi } from "../../support/api.ts";
import { createCertificate, OPENSSL_PATH } from "../../support/certificates.ts";
import { spawnCli } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/files.ts";
import { findFreePort } from "../../support/free-port.ts";
import { handleMultiUserRequest, MULTI_USER_API_SPEC } from "../../support/multi-user-api.ts";
import { callWithToken, REDIRECT_URI, registerOAuthClient } from "../../support/oauth-flow.ts";

/** Starts an https server with a client's metadata document, and a Vitrine process that trusts its certificate. */
async function startServers(settings = {}) {
  const certificate = createCertificate({ ipAddress: "127.0.0.1" });
  const documentRequests = [];
  const documentServer = createServer(certificate, (request, response) => {
    documentRequests.push(request.url);
    sendJson(response, {
      client_id,
      client_name: "Published client",
      redirect_uris: [REDIRECT_URI],
      token_endpoint_auth_method: "none",
    });
  });
  await once(documentServer.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void documentServer.close().closeAllConnections());
  const client_id = `https://127.0.0.1:${documentServer.address().port}/client.json`;
  const api = await startApi(handleMultiUserRequest);
  const cwd = createTempDirectory({
    "api.json": MULTI_USER_API_SPEC,
    "vitrine.json": {
      spec: "api.json",
      upstream: { url: api.url },
      store: "state",
      auth: { mode: "oauth" },
      ...settings,
    },
  });
  const port = await findFreePort();
  const { output } = spawnCli(["serve", "--port", String(port)], {
    cwd,
    env: { NODE_EXTRA_CA_CERTS: certificate.certPath },
  });
  await vi.waitFor(() => expect(output.stdout).toContain("/mcp"), 20_000);
  return { url: `http://127.0.0.1:${port}`, client_id, documentRequests };
}

describe.skipIf(!OPENSSL_PATH)("Client ID Metadata Documents", () => {
  test("a client connects without registering, and the consent page names the document's host", async () => {
    const { url, client_id } = await startServers();
    const client = await registerOAuthClient(url, { client_id });
    expect((await client.authorize()).html).toContain(`published by <b>${new URL(client_id).host}`);
    const tokens = await client.refreshTokens((await client.obtainTokens()).refresh_token);
    expect((await callWithToken(url, tokens.access_token)).failed).toBe(false);
    const mismatchedClient = await registerOAuthClient(url, {
      client_id: client_id.replace("client.json", "other.json"),
    });
    expect((await mismatchedClient.authorize()).status).toBe(400);
  });

  test.each([{ publicUrl: "https://mcp.example" }, { host: "0.0.0.0" }])(
    "a public server does not fetch a document from a private address: %o",
    async (server) => {
      const { url, client_id, documentRequests } = await startServers({ server });
      const client = await registerOAuthClient(url, { client_id });
      expect(await client.authorize()).toMatchObject({ status: 400, html: expect.stringContaining("fetch failed") });
      expect(documentRequests).toEqual([]);
    },
  );
});
