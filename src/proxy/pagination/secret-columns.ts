/**
 * Masks the secret columns of tuple rows on every page of a list. The scanner masks them under a header in the same
 * response, but many APIs send the header only on the first page.
 */
import { MAX_HEADER_ROW_COUNT } from "../../core/json/contextual-secrets.ts";
import type { Span } from "../../core/json/json-text.ts";
import { findSecretTupleCells, SecretCellFinder } from "../../core/json/secret-cells.ts";
import type { CallContext } from "../../core/tool.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";
import type { ApiClient } from "../api-client.ts";
import { type ApiRequest, createQueryPair } from "../request/api-request.ts";
import { type Envelope, parseEnvelope } from "./envelope.ts";
import { fetchEndpointResponse } from "./page-fetcher.ts";
import { addPaginationParameters, getBaseParameterName, getStartOffset, type PagePointer } from "./page-pointer.ts";

export class SecretColumnMasker {
  /** Has read the header of the list's first page. It is never taken from a cursor, which the caller can forge. */
  #finder?: SecretCellFinder;

  constructor(
    readonly apiClient: ApiClient,
    readonly endpoint: Endpoint,
    readonly call: CallContext,
  ) {}

  /** Masks the columns that the header of `envelope` itself names. */
  maskByOwnHeader(envelope: Envelope): void {
    if (envelope.header) maskRows(envelope, this.#readHeader(envelope));
  }

  /**
   * Masks `envelope`, the response to `pointer` in the list that starts at `firstRequest`. If it has tuples and this
   * call has not read the list's first page, that page is requested for its header. Throws if that request fails.
   */
  async maskPage(envelope: Envelope, firstRequest: ApiRequest, pointer: PagePointer): Promise<void> {
    const { json, header } = envelope;
    if (!getAllRows(envelope).some((row) => json.getType(row) === "array")) return;
    const isFirstPage = pointer.style === "first" && getStartOffset(firstRequest, this.endpoint.pagination) === 0;
    // A header row on a later page may be a data row that resembles one, but a list of columns is certain.
    if (isFirstPage || (header && !header.headerRow)) this.#finder = this.#readHeader(envelope);
    else this.maskByOwnHeader(envelope);
    this.#finder ??= this.#readHeader(await this.#fetchListStart(firstRequest));
    maskRows(envelope, this.#finder);
  }

  #readHeader(envelope: Envelope | undefined): SecretCellFinder {
    const finder = new SecretCellFinder(this.apiClient.secretNames, envelope?.header?.columnNames);
    if (envelope)
      for (const row of envelope.rows.slice(0, MAX_HEADER_ROW_COUNT)) findSecretTupleCells(envelope.json, row, finder);
    return finder;
  }

  async #fetchListStart(firstRequest: ApiRequest): Promise<Envelope | undefined> {
    const { apiClient, endpoint, call } = this;
    const request = removeStartPosition(firstRequest, endpoint);
    const { response, body, reservedBytes } = await fetchEndpointResponse(apiClient, endpoint, request, call);
    call.memory.release(reservedBytes);
    return body.type === "json" ? parseEnvelope(body.json, response.headers, endpoint.pagination) : undefined;
  }
}

/** Returns the rows of `envelope`, including one that was taken for a header. */
function getAllRows({ header, rows }: Envelope): Span[] {
  return header?.headerRow ? [header.headerRow, ...rows] : rows;
}

function maskRows(envelope: Envelope, finder: SecretCellFinder): void {
  const { json } = envelope;
  if (finder.hasSensitiveColumns)
    json.addSecretSpans(getAllRows(envelope).flatMap((row) => findSecretTupleCells(json, row, finder)));
}

/** Returns `request` without the caller's pagination arguments, so that it selects the first page of `endpoint`. */
export function removeStartPosition(request: ApiRequest, { pagination: plan, operation }: Endpoint): ApiRequest {
  const startNames = [plan.page, plan.offset, plan.cursor, plan.lastId, plan.firstId];
  const query = request.query.filter(([name]) => !startNames.includes(getBaseParameterName(name)));
  const headers = { ...request.headers };
  const pathSegments = request.path.split("/");
  const getFirstValue = (name: string): number =>
    /page/i.test(name) ? (plan.firstPageNumber ?? 1) : (plan.firstOffset ?? 0);
  for (const { name, in: location } of plan.nonQueryStartParameters) {
    const segmentIndex = operation.path.split("/").indexOf(`{${name}}`);
    if (location === "header") delete headers[name.toLowerCase()];
    else if (segmentIndex >= 0) pathSegments[segmentIndex] = String(getFirstValue(name));
  }
  const firstRequest = addPaginationParameters(
    { ...request, path: pathSegments.join("/"), query, headers },
    plan,
    undefined,
  );
  const sentNames = firstRequest.query.map(([name]) => getBaseParameterName(name));
  const requiredPairs = operation.parameters
    .filter(({ name, required }) => required && [plan.page, plan.offset].includes(name) && !sentNames.includes(name))
    .map(({ name }) => createQueryPair(name, getFirstValue(name)));
  return { ...firstRequest, query: [...firstRequest.query, ...requiredPairs] };
}
