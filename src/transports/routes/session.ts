/** The console's account routes: `GET /api/session`, `GET /api/grants` and `POST /api/grants/revoke?id=…`. */
import type { IncomingMessage, ServerResponse } from "node:http";
import { buildHashedKey } from "../../access/authentication/principal.ts";
import type { GrantRegistry } from "../../access/oauth/grants.ts";
import { CallError } from "../../core/errors.ts";
import { sendJson } from "../../core/http-body.ts";
import { truncateText } from "../../core/text/words.ts";
import type { Service } from "../../service/service.ts";
import type { ConsoleGrant, ConsoleUser } from "../../ui/console/page-config.ts";
import { createRequestContext } from "../http/request-context.ts";
import type { RouteHandler } from "../http/route-handler.ts";

/** The limit per user. It exists because a listing reads every grant in the store. */
const MAX_LISTINGS_PER_MINUTE = 30;
const MAX_CLIENT_NAME_CHARS = 80;

export const serveSession: RouteHandler = async (service, request, response) => {
  const { caller } = await createRequestContext(service, request, response, "http", () => [{ method: "session" }]);
  const { identity, auth } = service.settings;
  const { organization, roles = [], tenantHeaders } = caller;
  // Without `identity`, a sign-in at the API has a random subject, which names no one.
  const subject = identity || auth.mode === "jwt" ? caller.subject : undefined;
  const accessKey = buildHashedKey(subject ?? caller.accounts[0], organization, roles, tenantHeaders);
  sendJson(response, 200, JSON.stringify({ subject, organization, roles, accessKey } satisfies ConsoleUser));
};

export const serveGrantList: RouteHandler = async (service, request, response) => {
  const { registry, ownerKey, grantId } = await authenticateGrantOwner(service, request, response, "grants/list");
  const exceededLimit = service.access.rateLimiter.throttleEvent(`grants:${ownerKey}`, MAX_LISTINGS_PER_MINUTE);
  if (exceededLimit) {
    const retryAfterSeconds = Math.ceil(exceededLimit.retryAfterMs / 1000);
    const message = `The limit of ${MAX_LISTINGS_PER_MINUTE} grant listings a minute is reached (429). Try again in ${retryAfterSeconds} s.`;
    throw new CallError("rateLimited", message, { status: 429, retryAfterSeconds });
  }
  const listing = await registry.records.list((grant) => grant.ownerKey === ownerKey);
  const grants = listing.grants.map(
    ({ id, clientId = "", clientName, createdAt, lastUsedAt, expiresAt }): ConsoleGrant => ({
      id,
      // The client chooses its name, and format characters could reorder the displayed text.
      clientName: truncateText((clientName?.trim() || clientId).replace(/[\p{Cc}\p{Cf}]/gu, ""), MAX_CLIENT_NAME_CHARS),
      createdAt,
      lastUsedAt,
      expiresAt,
      isCurrent: id === grantId,
    }),
  );
  sendJson(response, 200, JSON.stringify({ grants }));
};

export const serveGrantRevocation: RouteHandler = async (service, request, response, queryString) => {
  const { registry, ownerKey } = await authenticateGrantOwner(service, request, response, "grants/revoke");
  const id = new URLSearchParams(queryString).get("id") ?? "";
  const metadata = (await registry.records.exists(id)) && (await registry.records.readMetadata(id));
  if (!metadata || metadata.ownerKey !== ownerKey) {
    const message = `You have no active grant with the id "${truncateText(id, 64)}" (404). Reload the list.`;
    throw new CallError("unknownGrant", message, { status: 404 });
  }
  await registry.revoke({ id, ...metadata }, "user");
  sendJson(response, 200, "{}");
};

/**
 * Authenticates `request`, which the audit log calls `method` if that fails. Only a token of the console is accepted,
 * so that a connected client can neither see nor disconnect the user's other clients.
 */
async function authenticateGrantOwner(
  service: Service,
  request: IncomingMessage,
  response: ServerResponse,
  method: string,
): Promise<{ registry: GrantRegistry; ownerKey: string; grantId: string }> {
  const { grantId } = (await createRequestContext(service, request, response, "http", () => [{ method }])).caller;
  const registry = service.access.grants;
  const metadata = grantId ? await registry?.records.readMetadata(grantId) : undefined;
  if (registry && grantId && metadata?.isConsole) return { registry, ownerKey: metadata.ownerKey, grantId };
  const message = "Grants can be managed only with a token of the console in oauth mode (403). Sign in at /console.";
  throw new CallError("consoleTokenRequired", message, { status: 403 });
}
