import { buildQueryParameter, buildSpec, sendJson } from "./api.ts";

export const VALID_TOKEN = "a1b2c3d4e5f6a7b8c9d0";
export const PRIVATE_ROW_COUNT = 1230;
export const PUBLIC_ROW_COUNT = 615;
const PAGE_SIZE = 205;

export interface TokenApiOptions {
  /** The prefix that the API reads. It treats any other header as no credential. */
  prefix: string;
  /** What a request without a readable credential gets. `allRows` makes the API public. */
  anonymous?: "publicRows" | "allRows" | "unauthorized" | "loginRedirect";
  /** Treats an invalid token as no credential, instead of responding with 401. */
  ignoresInvalidToken?: boolean;
  /** A gateway rejects a request without an `Authorization` header, and forwards any other. */
  requiresHeader?: boolean;
  omitsTotal?: boolean;
  validTokens?: Set<string>;
}

export function buildTokenApiSpec(description?: string): object {
  return buildSpec(
    { "/entries": { parameters: [buildQueryParameter("page", "integer")] }, "/currencies": {} },
    {
      security: [{ key: [] }],
      components: { securitySchemes: { key: { type: "apiKey", in: "header", name: "Authorization", description } } },
    },
  );
}

/** Creates a handler for `startApi`. `/currencies` is public, and every response has a unique `nonce`. */
export function createTokenApiHandler(options: TokenApiOptions) {
  const { prefix, anonymous = "publicRows", validTokens = new Set([VALID_TOKEN]) } = options;
  let nonce = 0;
  return ({ headers, path, query }, response) => {
    const token = new RegExp(`^${prefix && `${prefix} `}(\\S+)$`).exec(headers.authorization ?? "")?.[1];
    const isAuthenticated = token !== undefined && validTokens.has(token);
    const sendUnauthorized = (detail: string) => sendJson(response, { detail }, 401, { "www-authenticate": prefix });
    if (options.requiresHeader && !headers.authorization) return sendUnauthorized("No header");
    if (token !== undefined && !isAuthenticated && !options.ignoresInvalidToken)
      return sendUnauthorized("Invalid token");
    if (path === "/currencies") return { nonce: nonce++, results: [{ id: "EUR" }] };
    if (!isAuthenticated && anonymous === "unauthorized") return sendUnauthorized("No credential");
    if (!isAuthenticated && anonymous === "loginRedirect") return response.writeHead(302, { location: "/login" }).end();
    const count = isAuthenticated || anonymous === "allRows" ? PRIVATE_ROW_COUNT : PUBLIC_ROW_COUNT;
    const page = Number(query.get("page") ?? 1);
    const ids = Array.from({ length: count }, (_, index) => index + 1).slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
    return {
      nonce: nonce++,
      count: options.omitsTotal ? undefined : count,
      next: page * PAGE_SIZE < count ? `/entries?page=${page + 1}` : null,
      results: ids.map((id) => ({ id })),
    };
  };
}
