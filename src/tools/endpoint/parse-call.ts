import type { Caller } from "../../core/caller.ts";
import { CallError } from "../../core/errors.ts";
import { type JsonObject, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { memoizeByKey } from "../../core/memoize.ts";
import { ArgumentParser } from "../../namespaces/arguments/argument-parser.ts";
import { CURSOR_INPUT, FIELDS_INPUT, ROWS_INPUT } from "../../namespaces/arguments/input-schema.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";
import { extractIdFromIri } from "../../namespaces/resource-links.ts";
import type { ApiClient } from "../../proxy/api-client.ts";
import type { PaginationState } from "../../proxy/pagination/state.ts";
import type { ApiRequest } from "../../proxy/request/api-request.ts";
import { buildApiRequest } from "../../proxy/request/build-request.ts";
import { addFieldsToODataSelect, splitODataListOptions } from "../../proxy/request/odata-options.ts";
import { decodeCursor, encodeCursor } from "./cursor.ts";

/** A validated call of an endpoint tool, with the request to send. */
export interface ParsedCall {
  request: ApiRequest;
  /** The arguments by their names in the tool's input schema, including defaults. */
  args: JsonObject;
  fields?: string[];
  /** False if `fields` came from the cursor. They were validated by an earlier call, and later rows may lack them. */
  shouldValidateFields: boolean;
  requestedRowCount?: number;
  resumeState?: PaginationState;
  createCursor(state: PaginationState): string;
}

/** Normalizes and validates `rawArgs`, merges them with the `_cursor` or the defaults, and builds the API request. */
export function parseEndpointCall(
  endpoint: Endpoint,
  apiClient: ApiClient,
  rawArgs: JsonObject,
  caller: Caller,
): ParsedCall {
  const argumentParser = getArgumentParser(endpoint);
  const newArgs = resolvePathIds(argumentParser.normalizeArguments(rawArgs), endpoint, apiClient, argumentParser);
  const { _cursor } = newArgs;
  if (_cursor !== undefined) delete newArgs._cursor;
  if (endpoint.odata) splitODataListOptions(newArgs, endpoint);
  const apiFingerprint = apiClient.upstream.target.fingerprint;
  const cursor = _cursor ? decodeCursor(String(_cursor), endpoint.name, caller, apiFingerprint) : undefined;
  const args = cursor
    ? mergeCursorArguments(argumentParser.normalizeArguments(cursor.args), newArgs)
    : Object.assign({}, endpoint.defaults, newArgs);
  argumentParser.validateArguments(args);
  const { _rows } = args;
  return {
    request: buildApiRequest(endpoint, endpoint.odata ? addFieldsToODataSelect(endpoint, endpoint.odata, args) : args),
    args,
    fields: Array.isArray(args._fields) && args._fields.length > 0 ? args._fields : undefined,
    shouldValidateFields:
      !cursor || stringifyLosslessJson(args._fields) !== stringifyLosslessJson(cursor?.args._fields),
    requestedRowCount: _rows === undefined ? undefined : Number(String(_rows)),
    resumeState: cursor?.state,
    createCursor: (state) =>
      encodeCursor({ tool: endpoint.name, args: { ...args, _rows: undefined }, state }, caller, apiFingerprint),
  };
}

/**
 * Returns the cached argument parser of `endpoint`. Every tool accepts `_rows` and `_cursor`, because a response may be
 * a list even if the spec does not say so. `id` is an alias of a sole path parameter, and an OData key property is an
 * alias of its parameter.
 */
const getArgumentParser = memoizeByKey((endpoint: Endpoint): ArgumentParser => {
  const argumentParser = new ArgumentParser([...endpoint.inputs, ROWS_INPUT, CURSOR_INPUT, FIELDS_INPUT]);
  const [idInput, secondPathInput] = endpoint.inputs.filter(({ parameter }) => parameter.in === "path");
  if (idInput && !secondPathInput) argumentParser.addAlias("id", idInput);
  for (const input of endpoint.inputs) {
    const propertyName = endpoint.odata?.keyParts.get(input.parameter.name)?.propertyName;
    if (propertyName) argumentParser.addAlias(propertyName, input);
  }
  return argumentParser;
});

/** Replaces each path argument in `args` that is an IRI, such as `/invoices/7`, with its id. Modifies `args`. */
function resolvePathIds(
  args: JsonObject,
  endpoint: Endpoint,
  { catalog }: ApiClient,
  argumentParser: ArgumentParser,
): JsonObject {
  for (const { name, parameter } of endpoint.inputs) {
    const value = args[name];
    if (parameter.in !== "path" || typeof value !== "string") continue;
    const id = extractIdFromIri(value, parameter.name, endpoint, catalog);
    if (id !== value) Object.assign(args, argumentParser.normalizeArguments({ [name]: id }));
  }
  return args;
}

/**
 * Merges `newArgs` into `cursorArgs`. A filter may be repeated but not changed, because the cursor's position is
 * meaningless in a differently filtered list.
 */
function mergeCursorArguments(cursorArgs: JsonObject, newArgs: JsonObject): JsonObject {
  // Quotes are removed so that `7` and `"7"` compare equal.
  const toComparableText = (value: unknown): string => stringifyLosslessJson(value).replaceAll('"', "");
  const changedName = Object.keys(newArgs).find(
    (name) =>
      name !== ROWS_INPUT.name &&
      name !== FIELDS_INPUT.name &&
      toComparableText(newArgs[name]) !== toComparableText(cursorArgs[name]),
  );
  if (changedName)
    throw new CallError(
      "conflictingArguments",
      `The argument "${changedName}" differs from its value in the list that "_cursor" continues. Omit one of the two.`,
    );
  return { ...cursorArgs, ...newArgs };
}
