/** Measures CPU per call in each authentication mode. It uses the smallest payload, where that cost is most visible. */
import { hash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { measureCpuPerCall } from "./support/measure.ts";
import { GET_PAYLOAD } from "./support/payloads.ts";
import { stopProcesses } from "./support/process.ts";
import { createRpcClient } from "./support/rpc-client.ts";
import { type BenchmarkServer, createVitrineTarget, launchFixedApi, launchVitrine } from "./support/servers.ts";
import { printTable } from "./support/table.ts";

const REDIRECT_URI = "http://127.0.0.1:1/callback";
/** Captures the action URL and the CSRF token of the consent form. */
const CONSENT_FORM_PATTERN = /action="(.*?)".*?name="csrfToken" value="(.*?)"/s;

export async function runBenchmark(): Promise<void> {
  const api = await launchFixedApi();
  const issuer = await startJwtIssuer();
  const baseSettings = { spec: api.specPath, upstream: { url: api.url } };
  const allowedTools = ["records.*"];
  // The payload has an id, so it also serves as the identity response. Its `memo`, the end marker, is the role name.
  const identitySettings = {
    ...baseSettings,
    identity: { path: GET_PAYLOAD.path, organization: "@context", roles: "memo" },
    roles: { [GET_PAYLOAD.endMarker]: allowedTools },
  };
  const jwtSettings = {
    ...baseSettings,
    upstream: { url: api.url, auth: { bearer: randomBytes(24).toString("hex") } },
    auth: issuer.auth,
    roles: { reader: allowedTools },
  };
  const oauthServer = await launchVitrine({ ...identitySettings, auth: { mode: "oauth" } });
  const oauthClient = createRpcClient(oauthServer.url, { token: await obtainAccessToken(oauthServer.url) });

  const serversByMode: Record<string, BenchmarkServer> = {
    passthrough: await launchVitrine(baseSettings),
    "passthrough, identity and roles": await launchVitrine(identitySettings),
    "jwt, roles": await launchVitrine(jwtSettings, { token: issuer.token }),
    "oauth, identity and roles": { ...oauthServer, rpc: oauthClient },
  };
  const servers = Object.values(serversByMode);
  const cpuTimesMs = await measureCpuPerCall(servers.map((server) => createVitrineTarget(server, GET_PAYLOAD)));
  const [passthroughMs = 0] = cpuTimesMs;
  const modes = Object.keys(serversByMode);
  printTable(
    `CPU ms per ${GET_PAYLOAD.label}, with rate limits and the audit log enabled`,
    ["Mode", "CPU ms", "÷ passthrough"],
    cpuTimesMs.map((cpuMs, index) => [modes[index] ?? "", cpuMs, cpuMs / passthroughMs]),
  );
  issuer.close();
  await stopProcesses([api, ...servers]);
}

interface JwtIssuer {
  auth: { mode: "jwt"; issuer: string; audience: string; jwksUrl: string };
  token: string;
  close(): void;
}

async function startJwtIssuer(): Promise<JwtIssuer> {
  const { publicKey, privateKey } = await generateKeyPair("RS256");
  const jwksJson = JSON.stringify({ keys: [await exportJWK(publicKey)] });
  const server = createServer((_, response) => response.end(jwksJson)).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const token = await new SignJWT({
    iss: url,
    aud: "vitrine",
    sub: "reader",
    organization: "company",
    roles: ["reader"],
  })
    .setProtectedHeader({ alg: "RS256" })
    .setExpirationTime("1h")
    .sign(privateKey);
  return { auth: { mode: "jwt", issuer: url, audience: "vitrine", jwksUrl: url }, token, close: () => server.close() };
}

/** Registers an OAuth client at `url`, submits the consent form with an API key, and returns the access token. */
async function obtainAccessToken(url: string): Promise<string> {
  const cookies: string[] = [];
  /** Follows redirects. Returns the response body, or the callback URL if a redirect leads to `REDIRECT_URI`. */
  async function navigate(requestUrl: string, body?: URLSearchParams | Blob): Promise<string> {
    if (requestUrl.startsWith(REDIRECT_URI)) return requestUrl;
    const response = await fetch(requestUrl, {
      method: body ? "POST" : "GET",
      body,
      redirect: "manual",
      headers: { cookie: cookies.join("; ") },
    });
    cookies.push(...response.headers.getSetCookie().map((cookie) => cookie.replace(/;.*/, "")));
    const location = response.headers.get("location");
    return location ? navigate(location) : response.text();
  }
  const clientMetadata = JSON.stringify({ redirect_uris: [REDIRECT_URI], token_endpoint_auth_method: "none" });
  const { client_id } = JSON.parse(
    await navigate(`${url}/oauth/register`, new Blob([clientMetadata], { type: "application/json" })),
  );
  const code_verifier = randomBytes(32).toString("hex");
  const pkceParameters = { code_challenge: hash("sha256", code_verifier, "base64url"), code_challenge_method: "S256" };
  const consentHtml = await navigate(
    `${url}/oauth/authorize?${new URLSearchParams({ client_id, response_type: "code", ...pkceParameters })}`,
  );
  const [, action = "", csrfToken = ""] = CONSENT_FORM_PATTERN.exec(consentHtml) ?? [];
  const callbackUrl = await navigate(
    action,
    new URLSearchParams({ csrfToken, choice: "key", key: randomBytes(24).toString("hex") }),
  );
  const code = new URL(callbackUrl).searchParams.get("code") ?? "";
  const tokenRequest = new URLSearchParams({ grant_type: "authorization_code", client_id, code, code_verifier });
  return JSON.parse(await navigate(`${url}/oauth/token`, tokenRequest)).access_token;
}
