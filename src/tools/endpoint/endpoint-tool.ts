import { CallError } from "../../core/errors.ts";
import type { JsonText, Span } from "../../core/json/json-text.ts";
import { memoize } from "../../core/memoize.ts";
import { type CallContext, createTextResult, type Tool, type ToolResult } from "../../core/tool.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";
import { hasPaginationFields } from "../../namespaces/pagination/row-array.ts";
import type { RefResolver } from "../../openapi/model.ts";
import { getPropertySchemas } from "../../openapi/schema-fields.ts";
import type { ApiClient } from "../../proxy/api-client.ts";
import type { HttpResponse } from "../../proxy/http/send.ts";
import { fetchFirstPage } from "../../proxy/pagination/first-page.ts";
import { type FetchedResponse, fetchEndpointResponse } from "../../proxy/pagination/page-fetcher.ts";
import { getStartOffset } from "../../proxy/pagination/page-pointer.ts";
import { Paginator } from "../../proxy/pagination/paginator.ts";
import { removeStartPosition } from "../../proxy/pagination/secret-columns.ts";
import type { ApiRequest } from "../../proxy/request/api-request.ts";
import { type DocumentResponseBody, decodeResponseBody } from "../../proxy/response/body.ts";
import { isCsvBody } from "../../proxy/response/text-masking.ts";
import { getResponseFileName } from "./file-name.ts";
import { createFileResult, createPlainTextResult, isWholeFile } from "./file-result.ts";
import { buildListResult } from "./list-result.ts";
import { type ParsedCall, parseEndpointCall } from "./parse-call.ts";
import { Projection } from "./projection.ts";
import { createRecordResult } from "./record-result.ts";
import { findKnownRecord } from "./unwrap-record.ts";

const loadDefaultFilterRules = memoize(() => import("../../namespaces/default-filters/detect.ts"));

/** Creates the tool for `endpoint`. The response determines the result type: a list, a record, text or a file. */
export function createEndpointTool(endpoint: Endpoint, apiClient: ApiClient): Tool {
  return {
    name: endpoint.name,
    get description() {
      return endpoint.description;
    },
    get inputSchema() {
      return endpoint.inputSchema;
    },
    prepareCall(args, caller) {
      const parsedCall = parseEndpointCall(endpoint, apiClient, args, caller);
      return (call) => executeEndpointCall({ endpoint, apiClient, parsedCall, call });
    },
  };
}

interface EndpointCallContext {
  endpoint: Endpoint;
  apiClient: ApiClient;
  parsedCall: ParsedCall;
  call: CallContext;
}

function createPaginator({ endpoint, apiClient, parsedCall, call }: EndpointCallContext): Paginator {
  return new Paginator(apiClient, endpoint, parsedCall.request, call, {
    requestedRowCount: parsedCall.requestedRowCount,
    resumeState: parsedCall.resumeState,
  });
}

/** Sends the first request of a call, and builds the result that matches the response. */
async function executeEndpointCall(context: EndpointCallContext): Promise<ToolResult> {
  const { endpoint, apiClient, parsedCall, call } = context;
  if (parsedCall.resumeState) return respondWithList(createPaginator(context), context);
  // A `get` rarely returns a list, so its paginator is created only if it does.
  const listPaginator = endpoint.kind === "get" ? undefined : createPaginator(context);
  const fetchResponse = (request: ApiRequest): Promise<FetchedResponse> =>
    fetchEndpointResponse(apiClient, endpoint, request, call);
  const firstResponse = await (listPaginator
    ? fetchFirstPage(listPaginator.firstRequest, parsedCall.request, endpoint.pagination, fetchResponse)
    : fetchResponse(parsedCall.request));
  const { response, body } = firstResponse;
  // Some APIs respond to an empty list with 204 No Content.
  if (
    response.status === 204 &&
    listPaginator &&
    endpoint.pagination.isPaginated &&
    listPaginator.setFirstPage(firstResponse)
  )
    return respondWithList(listPaginator, context);
  if (body.type === "empty") return createTextResult("null");
  if (body.type !== "json") return respondWithDocument(body, response, context);

  const { json } = body;
  const recordSpan = findKnownRecord(json, endpoint, parsedCall.args);
  if (recordSpan) return respondWithRecord(json, recordSpan, context);
  const paginator = listPaginator ?? createPaginator(context);
  const rootType = json.getType(json.root);
  const envelope = rootType === "null" ? undefined : paginator.setFirstPage(firstResponse);
  // A record may contain an array too. If the spec does not describe a list, the response is treated as one only if it
  // is a top-level array or has pagination fields.
  const isList = envelope && (endpoint.kind === "list" || rootType === "array" || hasPaginationFields(envelope.fields));
  // Rows in a map or a lone object keep the API's own shape, unless further pages may follow.
  const isSingleDocument =
    envelope?.isConverted &&
    (endpoint.kind !== "list" || !(endpoint.pagination.isPaginated || hasPaginationFields(envelope.fields)));
  return isList && !isSingleDocument
    ? respondWithList(paginator, context)
    : respondWithRecord(json, json.root, context);
}

async function respondWithList(
  paginator: Paginator,
  { endpoint, apiClient, parsedCall }: EndpointCallContext,
): Promise<ToolResult> {
  const projection = parsedCall.fields && new Projection(parsedCall.fields);
  const { requestedRowCount, resumeState, createCursor } = parsedCall;
  try {
    const result = await buildListResult(paginator, {
      requestedRowCount,
      projection,
      isResumed: resumeState !== undefined,
      apiDefaults: (await loadDefaultFilterRules()).describeUnsetDefaults(endpoint, parsedCall.args),
      createCursor,
    });
    if (parsedCall.shouldValidateFields)
      projection?.assertFieldsExist(endpoint.recordSchema, apiClient.catalog.spec.resolveRef);
    return result;
  } finally {
    paginator.close();
  }
}

function respondWithRecord(
  json: JsonText,
  span: Span,
  { endpoint, apiClient, parsedCall }: EndpointCallContext,
): ToolResult {
  const { limits } = apiClient.settings;
  if (!parsedCall.fields) return createRecordResult(json.getMaskedBytes(span), limits);
  const { resolveRef } = apiClient.catalog.spec;
  const projection = new Projection(parsedCall.fields);
  const bytes = Buffer.from(projection.apply(json, span));
  const { recordSchema } = endpoint;
  projection.assertFieldsExist(
    span === json.root ? recordSchema : getWrappedRecordSchema(recordSchema, resolveRef),
    resolveRef,
  );
  return createRecordResult(bytes, limits);
}

/**
 * Returns a schema for a record that was unwrapped from an envelope. The spec describes only `envelopeSchema`, so the
 * record may match any of its properties or their items.
 */
function getWrappedRecordSchema(envelopeSchema: unknown, resolveRef: RefResolver): unknown {
  const propertySchemas = [...getPropertySchemas(envelopeSchema, resolveRef).values()];
  return { anyOf: propertySchemas.map((schema) => resolveRef(schema)?.items ?? schema) };
}

/** Returns the first page of a CSV response if the call starts at a later one, whose columns may have no header. */
async function fetchFirstCsvPage(
  body: DocumentResponseBody,
  { endpoint, apiClient, parsedCall: { request }, call }: EndpointCallContext,
): Promise<string | undefined> {
  if (!isCsvBody(body) || getStartOffset(request, endpoint.pagination) === 0) return undefined;
  const firstPage = await fetchEndpointResponse(apiClient, endpoint, removeStartPosition(request, endpoint), call);
  call.memory.release(firstPage.reservedBytes);
  return decodeResponseBody(firstPage.response).toString();
}

async function respondWithDocument(
  body: DocumentResponseBody,
  response: HttpResponse,
  context: EndpointCallContext,
): Promise<ToolResult> {
  const { apiClient, parsedCall, call } = context;
  const { limits } = apiClient.settings;
  if (parsedCall.fields)
    throw new CallError(
      "fieldsOnNonJsonResponse",
      `The argument "_fields" applies only to JSON, but the response is ${body.mediaType.slice(0, 80)}. Omit "_fields".`,
    );
  const firstPageText = await fetchFirstCsvPage(body, context);
  const { secretNames } = apiClient;
  if (body.type === "text" && !(call.savesFiles && isWholeFile(body.bytes, response, limits)))
    return createPlainTextResult(body.bytes, body.mediaType, response, limits, secretNames, firstPageText);
  const { origin, basePath } = apiClient.upstream.target;
  const { path } = parsedCall.request;
  const result = createFileResult(body, response, origin + basePath + path, limits, secretNames, firstPageText);
  if (!call.savesFiles) return result;
  return { ...result, fileName: getResponseFileName(String(response.headers["content-disposition"] ?? ""), path) };
}
