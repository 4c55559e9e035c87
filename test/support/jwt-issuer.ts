import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { startApi } from "./api.ts";
import { ROLES, startMultiUserProxy } from "./multi-user-api.ts";

/** Starts an identity provider. `signToken` issues a token for Ann, in which `claims` override the defaults. */
export async function startJwtIssuer() {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const keys = [{ ...(await exportJWK(publicKey)), kid: "key-1" }];
  const server = await startApi(({ path }) =>
    path === "/keys" ? { keys } : { issuer: server.url, jwks_uri: `${server.url}/keys` },
  );
  const signToken = (claims = {}, key = privateKey, header = {}) =>
    new SignJWT({
      iss: server.url,
      aud: "vitrine",
      sub: "ann",
      roles: ["controller"],
      exp: Date.now() / 1000 + 60,
      ...claims,
    })
      .setProtectedHeader({ alg: "ES256", kid: "key-1", ...header })
      .sign(key);
  return { ...server, signToken };
}

export async function startJwtProxy({ auth, upstream, ...settings } = {}) {
  const issuer = await startJwtIssuer();
  const vitrine = await startMultiUserProxy({
    auth: { mode: "jwt", issuer: issuer.url, audience: "vitrine", ...auth },
    upstream: { auth: { bearer: "stored-token" }, ...upstream },
    roles: ROLES,
    ...settings,
  });
  return { ...vitrine, issuer, signToken: issuer.signToken };
}
