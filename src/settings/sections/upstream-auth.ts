import { validateHeaderValue } from "node:http";
import { SetupError } from "../../core/errors.ts";
import { parseSecureUrl, validateHeaderSetting } from "../network-validation.ts";

/** Set one authentication method. `headers` may be used alone or with any other method. */
export interface StoredAuth {
  /** A token or API key. It is sent in the same way as a caller's own token. */
  bearer?: string;
  basic?: BasicAuth;
  /** Headers that contain API keys. All of them are sent with each request. */
  headers?: Record<string, string>;
  clientCredentials?: ClientCredentials;
  serviceLayer?: ServiceLayerLogin;
}

/** HTTP Basic authentication. */
export interface BasicAuth {
  /** The user name. It cannot contain a colon. */
  username: string;
  /** The password. Write "" for an API that takes its key as the user name. */
  password: string;
}

/** The OAuth client credentials grant. */
export interface ClientCredentials {
  /** The URL of the token endpoint. */
  tokenUrl: string;
  /** The client id under which Vitrine is registered at the authorization server. */
  clientId: string;
  /** The client secret. */
  clientSecret: string;
  /** The scopes to request, separated by spaces. */
  scope?: string;
  /** Additional fields for the token request, such as `audience` or `resource`. */
  parameters?: Record<string, string>;
  /**
   * How the client id and secret are sent: in a Basic header, or in the request body.
   * @default "basic"
   */
  sendAs?: "basic" | "body";
}

/** The session login of SAP Business One's Service Layer. */
export interface ServiceLayerLogin {
  /** The name of the company database, such as `SBODEMOUS`. */
  companyDB: string;
  /** The name of a Business One user, who should have read-only permissions. */
  username: string;
  /** The user's password. */
  password: string;
}

const AUTH_METHODS = ["bearer", "basic", "clientCredentials", "serviceLayer"] as const;

/**
 * Validates `auth`, and returns it with header names in lower case, or `undefined` if it contains no credential.
 * A malformed credential is rejected here, since each rejection by the API counts toward locking the account.
 */
export function resolveStoredAuth(auth: StoredAuth, allowInsecureHttp: boolean): StoredAuth | undefined {
  const { bearer, basic, clientCredentials, serviceLayer } = auth;
  const methods = AUTH_METHODS.filter((method) => auth[method] !== undefined);
  if (methods.length > 1)
    throw new SetupError("conflictingSettings", `upstream.auth has both ${methods[0]} and ${methods[1]}. Keep one.`);
  const headers = Object.entries(auth.headers ?? {}).map(([name, value]) => {
    assertAuthValuePresent(`headers.${name}`, value);
    return [validateHeaderSetting("upstream.auth.headers", name, value), value] as const;
  });
  if (methods.length === 0 && headers.length === 0) return undefined;
  if ((basic || clientCredentials) && headers.some(([name]) => name === "authorization")) {
    throw new SetupError(
      "conflictingSettings",
      `upstream.auth.headers cannot set Authorization, which ${methods[0]} needs.`,
    );
  }
  if (bearer !== undefined) validateBearerToken(bearer);
  if (basic) {
    assertAuthValuePresent("basic.username", basic.username);
    if (basic.password !== "") assertAuthValuePresent("basic.password", basic.password);
    if (basic.username.includes(":"))
      throw new SetupError("invalidSetting", "upstream.auth.basic.username cannot contain a colon.");
  }
  if (clientCredentials) {
    parseSecureUrl(clientCredentials.tokenUrl, "upstream.auth.clientCredentials.tokenUrl", {
      settingKey: "upstream.allowInsecureHttp",
      isEnabled: allowInsecureHttp,
    });
    for (const key of ["clientId", "clientSecret"] as const)
      assertAuthValuePresent(`clientCredentials.${key}`, clientCredentials[key]);
  }
  if (serviceLayer) {
    for (const key of ["companyDB", "username", "password"] as const)
      assertAuthValuePresent(`serviceLayer.${key}`, serviceLayer[key]);
  }
  return headers.length === 0 ? auth : { ...auth, headers: Object.fromEntries(headers) };
}

function validateBearerToken(bearer: string): void {
  assertAuthValuePresent("bearer", bearer);
  try {
    validateHeaderValue("authorization", bearer);
  } catch {
    throw new SetupError(
      "invalidSetting",
      "upstream.auth.bearer has a character that a header cannot carry, such as a line break.",
    );
  }
}

function assertAuthValuePresent(key: string, value: string | undefined): void {
  if (!value?.trim()) throw new SetupError("missingSetting", `upstream.auth.${key} is missing or empty.`);
}
