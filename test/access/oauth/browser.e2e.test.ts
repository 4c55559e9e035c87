import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished, test, vi } from "vitest";
import { startApi } from "../../support/api.ts";
import { BROWSER_PATH, openPage } from "../../support/browser.ts";
import { spawnCli, startCliServer } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/files.ts";
import { IDENTITY_SETTINGS, MULTI_USER_API_SPEC } from "../../support/multi-user-api.ts";
import { startUpstreamOAuthServer } from "../../support/oauth-flow.ts";

/** Connects the official MCP client to `url` by OAuth. `completeConsent` operates the consent page that it opens. */
async function connectClient(url, completeConsent) {
  const callbackServer = await startApi((_, response) => response.end("Connected."));
  const { page, errors } = await openPage();
  const authState = {};
  const redirectUrl = `${callbackServer.url}/callback`;
  const authProvider = {
    redirectUrl,
    clientMetadata: {
      client_name: "Month-end assistant",
      redirect_uris: [redirectUrl],
      token_endpoint_auth_method: "none",
    },
    clientInformation: () => authState.client,
    saveClientInformation: (client) => void Object.assign(authState, { client }),
    tokens: () => authState.tokens,
    saveTokens: (tokens) => void Object.assign(authState, { tokens }),
    codeVerifier: () => authState.verifier,
    saveCodeVerifier: (verifier) => void Object.assign(authState, { verifier }),
    redirectToAuthorization: (authorizationUrl) => page.goto(authorizationUrl.href),
  };
  const createTransport = () => new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { authProvider });
  const client = new Client({ name: "test", version: "1" });
  onTestFinished(() => client.close());
  await expect(new Client({ name: "test", version: "1" }).connect(createTransport())).rejects.toThrow(
    UnauthorizedError,
  );
  expect(await page.textContent("h1")).toContain("Month-end assistant");
  expect(await page.textContent("#destination")).toContain(new URL(callbackServer.url).host);
  await completeConsent(page);
  await page.waitForURL(`${redirectUrl}?*`);
  expect(errors).toEqual([]);
  await createTransport().finishAuth(new URL(page.url()).searchParams.get("code"));
  await client.connect(createTransport());
  return { client, authState };
}

test.skipIf(!BROWSER_PATH)(
  "the official client connects in Chromium, calls, refreshes, and survives a killed server",
  async () => {
    const oauthServer = await startUpstreamOAuthServer();
    const api = await startApi(oauthServer.handleApiRequest);
    // A real API's sign-in page is on a different site from Vitrine, which affects cookies.
    const signIn = {
      ...oauthServer.signInSettings,
      authorizationUrl: oauthServer.signInSettings.authorizationUrl.replace("127.0.0.1", "localhost"),
    };
    const auth = { mode: "oauth", accessTokenSeconds: 3, signIn };
    const cwd = createTempDirectory({
      "api.json": MULTI_USER_API_SPEC,
      "vitrine.json": {
        spec: "api.json",
        upstream: { url: api.url },
        store: "state",
        identity: IDENTITY_SETTINGS,
        auth,
      },
    });
    const server = await startCliServer(["serve"], { cwd });
    const { client, authState } = await connectClient(server.url, (page) => page.click("button[value=signIn]"));
    const callUntilTokenRefreshed = async () => {
      const { refresh_token } = authState.tokens;
      while (authState.tokens.refresh_token === refresh_token) {
        expect((await client.callTool({ name: "invoices.get", arguments: { id: "1" } })).content[0].text).toContain(
          '"ann"',
        );
        await new Promise((resolve) => setTimeout(resolve, 250));
      }
    };
    await callUntilTokenRefreshed();
    server.child.kill("SIGKILL");
    await server.exited;
    const restartedServer = spawnCli(["serve", "--port", new URL(server.url).port], { cwd });
    await vi.waitFor(() => expect(restartedServer.output.stdout).toContain("/mcp"), 20_000);
    await callUntilTokenRefreshed();
  },
);

test.skipIf(!BROWSER_PATH)("vitrine demo --oauth accepts a key on the consent page, and applies its role", async () => {
  const { url, output } = await startCliServer(["demo", "--oauth", "--invoices", "20"]);
  const { client } = await connectClient(url, async (page) => {
    await page.fill("[name=key]", "wrong");
    await page.press("[name=key]", "Enter");
    expect(await page.textContent("[role=alert]")).toBe("That API key was not accepted.");
    await page.fill("[name=key]", "demo-clerk");
    await page.click("button[value=key]");
  });
  expect(output.stdout).toContain(`vitrine ${url}/mcp\n`);
  expect(JSON.parse((await client.callTool({ name: "invoices.list" })).content[0].text).total).toBe(20);
  await expect(client.callTool({ name: "bankAccounts.list" })).rejects.toThrow("clerk");
});
