import { SetupError } from "../../core/errors.ts";
import type { Count } from "../../core/units.ts";
import { parseSecureUrl } from "../network-validation.ts";

export interface AuthSettings extends JwtSettings, OAuthSettings {
  /**
   * `passthrough`: callers send the API's own token. `jwt`: your identity provider issues the tokens.
   * `oauth`: Vitrine issues the tokens, after the user has signed in to the API.
   */
  mode: "passthrough" | "jwt" | "oauth";
}

export interface JwtSettings {
  /** In jwt mode, the `iss` claim that every token must have. */
  issuer?: string;
  /** In jwt mode, the `aud` claim that identifies this server. */
  audience?: string;
  /** In jwt mode, the URL of the issuer's public keys. The default is the `jwks_uri` in the issuer's metadata. */
  jwksUrl?: string;
  /**
   * In jwt mode, the signature algorithms to accept. The default is all that are supported.
   * @minItems 1
   */
  algorithms?: Algorithm[];
  /** In jwt mode, the names of the claims to read. Nested names are dotted. */
  claims?: {
    /**
     * The claim that identifies the caller.
     * @default "sub"
     */
    subject?: string;
    /**
     * The claim that contains the caller's organization.
     * @default "organization"
     */
    organization?: string;
    /**
     * The claim that contains the caller's roles.
     * @default "roles"
     */
    roles?: string;
    /** The claim that contains the caller's scopes. The default is `scope` or `scp`. */
    scopes?: string;
    /** The claim that lists the values that the caller may send in a header of `upstream.forwardHeaders`. */
    tenants?: string;
  };
}

export const JWT_ALGORITHMS = [
  "RS256",
  "RS384",
  "RS512",
  "PS256",
  "PS384",
  "PS512",
  "ES256",
  "ES384",
  "ES512",
  "EdDSA",
] as const;
export type Algorithm = (typeof JWT_ALGORITHMS)[number];

export interface OAuthSettings {
  /**
   * In oauth mode, a secret of at least 32 characters that is mixed into the store's encryption keys. All replicas need
   * the same value, and changing it invalidates every grant.
   * @minLength 32
   */
  secret?: string;
  /** In oauth mode, the API's own OAuth server, at which users sign in. */
  signIn?: SignInSettings;
  /**
   * In oauth mode, whether users may enter an API key on the consent page, and scripts may send `X-Api-Key`.
   * @default true
   */
  apiKeys?: boolean;
  /**
   * In oauth mode, the lifetime of an access token, in seconds.
   * @default 3600
   */
  accessTokenSeconds?: Count;
  /**
   * In oauth mode, the lifetime of a grant, in days. After that, the user must connect again.
   * @default 90
   */
  grantDays?: Count;
}

export interface SignInSettings {
  /** The URL of the API's authorization endpoint, which shows its sign-in page. */
  authorizationUrl: string;
  /** The URL of the API's token endpoint, which exchanges authorization codes and refresh tokens. */
  tokenUrl: string;
  /** The client id under which Vitrine is registered at the API. */
  clientId: string;
  /** The client secret. Omit it for a public client. */
  clientSecret?: string;
  /**
   * How the client secret is sent to `tokenUrl`: in a Basic header, or in the request body.
   * @default "basic"
   */
  sendAs?: "basic" | "body";
  /** The scopes to request from the API. Request read-only scopes. */
  scopes?: string[];
  /** Additional query parameters for `authorizationUrl`, such as `access_type: offline`. */
  parameters?: Record<string, string>;
}

const SETTING_KEYS_BY_AUTH_MODE: Record<AuthSettings["mode"], (keyof AuthSettings)[]> = {
  passthrough: [],
  jwt: ["issuer", "audience", "jwksUrl", "algorithms", "claims"],
  oauth: ["secret", "signIn", "apiKeys", "accessTokenSeconds", "grantDays"],
};

/** Throws if `auth` has a key of another mode, lacks a key that its mode requires, or has an insecure URL. */
export function validateAuthSettings(auth: AuthSettings): void {
  for (const [mode, keys] of Object.entries(SETTING_KEYS_BY_AUTH_MODE)) {
    const unexpectedKey = mode === auth.mode ? undefined : keys.find((key) => auth[key] !== undefined);
    if (unexpectedKey)
      throw new SetupError(
        "conflictingSettings",
        `auth.${unexpectedKey} belongs to auth.mode ${mode}, but the mode is ${auth.mode}. Remove the key, or change auth.mode.`,
      );
  }
  if (auth.mode === "jwt") {
    if (!auth.issuer || !auth.audience)
      throw new SetupError("missingSetting", "auth.mode jwt needs auth.issuer and auth.audience.");
    if (auth.jwksUrl === undefined) parseSecureUrl(auth.issuer, "auth.issuer");
    else parseSecureUrl(auth.jwksUrl, "auth.jwksUrl");
  }
  if (auth.signIn) {
    parseSecureUrl(auth.signIn.authorizationUrl, "auth.signIn.authorizationUrl");
    parseSecureUrl(auth.signIn.tokenUrl, "auth.signIn.tokenUrl");
  } else if (auth.apiKeys === false) {
    throw new SetupError("missingSetting", "auth.apiKeys is false, so users have no way to connect. Set auth.signIn.");
  }
}
