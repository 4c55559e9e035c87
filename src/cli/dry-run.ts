import { authorizeRequest } from "../access/authorization/authorize-request.ts";
import { isCommonScheme, parseAuthorizationValue } from "../core/authorization-header.ts";
import type { Caller, RequestAuth } from "../core/caller.ts";
import { SetupError } from "../core/errors.ts";
import type { JsonObject } from "../core/json/lossless.ts";
import { MASK } from "../core/json/secret-fields.ts";
import { buildFirstPageRequest } from "../proxy/pagination/paginator-options.ts";
import type { TokenPlacement } from "../proxy/token-form/placement.ts";
import type { Service } from "../service/service.ts";
import type { StoredAuth } from "../settings/sections/upstream-auth.ts";
import { parseEndpointCall } from "../tools/endpoint/parse-call.ts";

/** Formats the first HTTP request that calling `toolName` would send, with credentials masked. */
export async function formatDryRunRequest(
  service: Service,
  caller: Caller,
  toolName: string,
  toolArguments: JsonObject,
): Promise<string> {
  const { profile, api, tool, args } = await service.profiles.resolveTool(caller, {
    name: toolName,
    arguments: toolArguments,
  });
  const scopedCaller = service.profiles.all.find(({ name }) => name === profile)?.scopeCaller(caller) ?? caller;
  const endpoint = api?.catalog.endpoints.find(({ name }) => name === tool.name);
  if (!api || !endpoint) {
    throw new SetupError(
      "invalidUsage",
      `--dry-run requires a tool for an API operation, but ${tool.name} is a built-in tool.`,
    );
  }
  const parsedCall = parseEndpointCall(endpoint, api, args, scopedCaller);
  const request = buildFirstPageRequest(parsedCall.request, endpoint.pagination, {
    requestedRowCount: parsedCall.requestedRowCount,
    resumeState: parsedCall.resumeState,
  });
  authorizeRequest(scopedCaller, request, api.catalog);
  const upstreamTarget = api.upstream.target;
  const maskedAuth = buildMaskedRequestAuth(api.settings.upstream.auth);
  const { target, headers } = upstreamTarget.buildHttpRequest(request, { caller: scopedCaller }, maskedAuth);
  const placement = upstreamTarget.getTokenPlacement(maskedAuth);
  const headerLines = Object.entries(headers).map(([name, value]) =>
    placement?.location.in === "header" && placement.location.name === name
      ? `${name}: ${value}${formatPrefixNote(placement)}`
      : `${name}: ${api.secretNames.isSecretName(name) ? MASK : value}`,
  );
  return [`GET ${upstreamTarget.origin}${target}`, ...headerLines].join("\n");
}

/** A dry run sends nothing, so it cannot detect the prefix. It shows the first candidate, and names the others. */
function formatPrefixNote({ prefixes, describedPrefix }: TokenPlacement): string {
  if (prefixes.length === 1 || describedPrefix !== undefined) return "";
  const otherPrefixes = prefixes.slice(1).map((prefix) => JSON.stringify(prefix));
  return ` (if the API does not read this prefix, ${otherPrefixes.join(" and ")} are tried; see upstream.tokenPrefix)`;
}

/** Returns an auth with the mask in each position where the stored credential would be sent, without logging in. */
function buildMaskedRequestAuth(storedAuth: StoredAuth = {}): RequestAuth {
  const headerNames = Object.keys(storedAuth.headers ?? {});
  if (storedAuth.basic ?? storedAuth.clientCredentials) headerNames.push("authorization");
  if (storedAuth.serviceLayer) headerNames.push("cookie");
  // A stored token may include its scheme, as in `Token KEY`. Any other first word may be a part of the secret.
  const { scheme } = parseAuthorizationValue(storedAuth.bearer ?? "");
  const maskedToken = isCommonScheme(scheme) ? `${scheme} ${MASK}` : MASK;
  return {
    token: storedAuth.bearer && maskedToken,
    headers: Object.fromEntries(headerNames.map((name) => [name, MASK])),
  };
}
