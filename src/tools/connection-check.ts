/** Tests an API's connection and credential by fetching one page and discarding it. */

import { toCallError } from "../core/errors.ts";
import { isToolAllowed } from "../core/permissions.ts";
import type { CallContext } from "../core/tool.ts";
import type { Endpoint } from "../namespaces/endpoint.ts";
import type { ApiClient } from "../proxy/api-client.ts";
import type { HttpResponse } from "../proxy/http/send.ts";
import { fetchFirstPage } from "../proxy/pagination/first-page.ts";
import { fetchEndpointResponse } from "../proxy/pagination/page-fetcher.ts";
import { buildFirstPageRequest } from "../proxy/pagination/paginator-options.ts";
import type { ApiRequest } from "../proxy/request/api-request.ts";
import { parseEndpointCall } from "./endpoint/parse-call.ts";

/** Several endpoints are tried, because a user may lack access to one list, or a company may not use its module. */
const MAX_ATTEMPTS = 5;
/** Statuses that may apply to one endpoint only. Any other failure ends the check. */
const ENDPOINT_SPECIFIC_STATUSES = [400, 403, 404, 405, 422, 501];

export interface ConnectionCheckResult {
  ok: boolean;
  /** The number of the API's tools that the caller may use. */
  tools: number;
  /** The name of the last tool that was tried. */
  tried?: string;
  ms?: number;
  /** The cause of the failure, and its remedy. */
  problem?: string;
  /** Set if the check succeeded without showing that the API reads the credential. */
  warning?: string;
}

/**
 * Calls endpoints that need no arguments, lists first, until one succeeds or `MAX_ATTEMPTS` have been tried. With
 * `compareAnonymous`, it continues until a response also differs from the response to no credential.
 */
export async function checkConnection(
  apiClient: ApiClient,
  call: CallContext,
  { compareAnonymous = false } = {},
): Promise<ConnectionCheckResult> {
  const allowedEndpoints = apiClient.catalog.endpoints.filter(({ name }) => isToolAllowed(call.caller, name));
  const toolCount = allowedEndpoints.length;
  const candidates = allowedEndpoints
    .filter(isCallableWithoutArguments)
    .sort((left, right) => Number(right.kind === "list") - Number(left.kind === "list"))
    .slice(0, MAX_ATTEMPTS);
  let failure: ConnectionCheckResult = {
    ok: false,
    tools: toolCount,
    problem: "Nothing was tested, because every allowed tool requires arguments. Call a tool to test the connection.",
  };
  let success: ConnectionCheckResult | undefined;
  const publicToolNames: string[] = [];
  let rejectionNote = "";
  for (const endpoint of candidates) {
    const startedAt = performance.now();
    try {
      const { request, response } = await fetchSample(endpoint, apiClient, call);
      success = { ok: true, tools: toolCount, tried: endpoint.name, ms: Math.round(performance.now() - startedAt) };
      if (!compareAnonymous || !apiClient.upstream.hasCredential(call.caller)) return success;
      if (await differsFromAnonymous(request, response, apiClient, call)) return success;
      publicToolNames.push(endpoint.name);
    } catch (error) {
      const { kind, message, data } = toCallError(error);
      if (kind !== "api" && kind !== "signIn") throw error;
      const hint = data.status === 404 ? " No list was found, so check the path in upstream.url." : "";
      failure = { ok: false, tools: toolCount, tried: endpoint.name, problem: message + hint };
      if (data.status === 401) rejectionNote = ` ${endpoint.name} failed: ${message}`;
      if (!ENDPOINT_SPECIFIC_STATUSES.includes(data.status ?? 0)) break;
    }
  }
  if (!success || publicToolNames.length === 0) return failure;
  const warning = `The API responds the same with and without the credential (${publicToolNames.join(", ")}). Either that data is public, or the API ignores the credential and results lack your private rows. Check the credential, upstream.tokenPrefix and upstream.tokenHeader.${rejectionNote}`;
  return { ...success, warning };
}

/** Fetches the first page of `endpoint`. Resolves to the response, and to the request that produced it. */
async function fetchSample(
  endpoint: Endpoint,
  apiClient: ApiClient,
  call: CallContext,
): Promise<{ request: ApiRequest; response: HttpResponse }> {
  const { request } = parseEndpointCall(endpoint, apiClient, {}, call.caller);
  const firstRequest = buildFirstPageRequest(request, endpoint.pagination);
  let sentRequest = firstRequest;
  const { response } = await fetchFirstPage(firstRequest, request, endpoint.pagination, (pageRequest) => {
    sentRequest = pageRequest;
    return fetchEndpointResponse(apiClient, endpoint, pageRequest, call);
  });
  return { request: sentRequest, response };
}

/** Whether `response` shows other data than `request` does without a credential, apart from volatile values. */
async function differsFromAnonymous(
  request: ApiRequest,
  response: HttpResponse,
  { upstream }: ApiClient,
  call: CallContext,
): Promise<boolean> {
  const anonymousResponse = await upstream.probeAnonymously(request, call);
  if (!anonymousResponse) return true;
  const { createResponseFingerprint, findDifferingPaths, hasStableDifference } = await import(
    "../proxy/token-form/response-fingerprint.ts"
  );
  const before = createResponseFingerprint(response);
  const anonymous = createResponseFingerprint(anonymousResponse);
  if (findDifferingPaths(before, anonymous).length === 0) return false;
  return hasStableDifference(before, anonymous, createResponseFingerprint(await upstream.get(request, call)));
}

function isCallableWithoutArguments({ inputs, defaults }: Endpoint): boolean {
  return inputs.every(({ name, required }) => !required || name in defaults);
}
