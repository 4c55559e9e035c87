/**
 * Encodes and decodes a list result's `next` cursor. It contains all state that another replica needs to continue the
 * list. The caller sends it back, so every part of it is validated.
 */

import { hash } from "node:crypto";
import type { ValidateFunction } from "ajv";
import type { Caller } from "../../core/caller.ts";
import { CallError } from "../../core/errors.ts";
import { type JsonObject, parseLosslessJson, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { compileSchema } from "../../core/json/schema-validator.ts";
import { truncateText } from "../../core/text/words.ts";
import { INCOMPLETE_LIST_MESSAGES, type PaginationState } from "../../proxy/pagination/state.ts";

export interface ListCursor {
  tool: string;
  /** The filters and `_fields`, by their names in the tool's input schema. */
  args: JsonObject;
  state: PaginationState;
}

const MAX_CURSOR_LENGTH = 40_000;
const CHECKSUM_LENGTH = 10;

const COUNT_SCHEMA = { type: "integer", minimum: 0, maximum: Number.MAX_SAFE_INTEGER };
const STRING_SCHEMA = { type: "string" };
const BOOLEAN_SCHEMA = { type: "boolean" };
const QUERY_PAIR_SCHEMA = {
  type: "array",
  minItems: 2,
  maxItems: 2,
  // The name and the value allow printable ASCII except space, `"`, `#` and `&`. The name also excludes `=`. A cursor
  // therefore cannot inject another query parameter.
  prefixItems: [
    { type: "string", pattern: "^[!$%'-<>-~]+$" },
    { type: "string", pattern: "^[!$%'-~]*$" },
  ],
};
const POINTER_SCHEMA = {
  type: "object",
  required: ["style", "query"],
  additionalProperties: false,
  properties: {
    style: { enum: ["first", "link", "cursor", "lastId", "offset", "page", "timeBound"] },
    query: { type: "array", items: QUERY_PAIR_SCHEMA },
    isSpeculative: BOOLEAN_SCHEMA,
    isEndProbe: BOOLEAN_SCHEMA,
    sourceFieldPath: STRING_SCHEMA,
    shouldOmitFilters: BOOLEAN_SCHEMA,
  },
};
/**
 * The state is encoded as an array of values in this order. That keeps the cursor short, which matters because a model
 * must copy every character.
 */
const STATE_FIELD_SCHEMAS: Record<keyof PaginationState, JsonObject> = {
  nextPointers: { type: "array", items: POINTER_SCHEMA, minItems: 1, maxItems: 20 },
  hasMoreReported: BOOLEAN_SCHEMA,
  readPageCount: COUNT_SCHEMA,
  receivedRowCount: COUNT_SCHEMA,
  emittedRowCount: COUNT_SCHEMA,
  maxPageRowCount: COUNT_SCHEMA,
  lastPageRowCount: COUNT_SCHEMA,
  pageSize: COUNT_SCHEMA,
  totalCount: COUNT_SCHEMA,
  totalFieldPath: STRING_SCHEMA,
  keySelector: { anyOf: [{ enum: ["content", "none"] }, { type: "array", items: STRING_SCHEMA, maxItems: 20 }] },
  lastRowFingerprint: STRING_SCHEMA,
  firstPageFingerprint: STRING_SCHEMA,
  lastPageFingerprint: STRING_SCHEMA,
  skipRowCount: COUNT_SCHEMA,
  candidateTotal: COUNT_SCHEMA,
  hasDuplicates: BOOLEAN_SCHEMA,
  incompleteReason: { enum: Object.keys(INCOMPLETE_LIST_MESSAGES) },
  totalLowerBound: COUNT_SCHEMA,
  omittedRowCount: COUNT_SCHEMA,
};
const STATE_FIELDS = Object.keys(STATE_FIELD_SCHEMAS) as (keyof PaginationState)[];
const REQUIRED_STATE_FIELDS: (keyof PaginationState)[] = [
  "nextPointers",
  "hasMoreReported",
  "readPageCount",
  "receivedRowCount",
  "emittedRowCount",
  "maxPageRowCount",
  "lastPageRowCount",
];
const POINTER_FIELDS = Object.keys(POINTER_SCHEMA.properties);
let validateCursor: ValidateFunction<ListCursor> | undefined;

/** Binds `payload` to one caller, tenant and API, and detects copying errors. It is not a signature. */
function computeChecksum(payload: string, caller: Caller, apiFingerprint: string): string {
  return hash("sha256", JSON.stringify([caller.identityKey, apiFingerprint, payload]), "base64url").slice(
    0,
    CHECKSUM_LENGTH,
  );
}

/** Returns the values of `object` in the order of `names`, without trailing undefined values. */
function packFields(object: JsonObject, names: string[]): unknown[] {
  const values = names.map((name) => object[name]);
  return values.slice(0, values.findLastIndex((value) => value !== undefined) + 1);
}

/** The inverse of `packFields`. Null values, which are serialized undefined values, are omitted. */
function unpackFields(values: unknown[], names: string[]): JsonObject {
  return Object.fromEntries(
    names.map((name, index) => [name, values[index]]).filter(([, value]) => value !== null && value !== undefined),
  );
}

export function encodeCursor({ tool, args, state }: ListCursor, caller: Caller, apiFingerprint: string): string {
  const packedPointers = state.nextPointers.map((pointer) => packFields({ ...pointer }, POINTER_FIELDS));
  const lastPageFingerprint =
    state.lastPageFingerprint === state.firstPageFingerprint ? undefined : state.lastPageFingerprint;
  const packed = [
    tool,
    args,
    ...packFields({ ...state, nextPointers: packedPointers, lastPageFingerprint }, STATE_FIELDS),
  ];
  const payload = Buffer.from(stringifyLosslessJson(packed)).toString("base64url");
  return computeChecksum(payload, caller, apiFingerprint) + payload;
}

/** Decodes `encodedCursor`. Throws unless it was issued for the same `toolName`, `caller` and `apiFingerprint`. */
export function decodeCursor(
  encodedCursor: string,
  toolName: string,
  caller: Caller,
  apiFingerprint: string,
): ListCursor {
  const payload = encodedCursor.slice(CHECKSUM_LENGTH);
  const cursor =
    encodedCursor.length <= MAX_CURSOR_LENGTH &&
    encodedCursor.startsWith(computeChecksum(payload, caller, apiFingerprint))
      ? parseCursorPayload(payload)
      : undefined;
  if (!cursor) {
    throw new CallError(
      "invalidCursor",
      'The argument "_cursor" is not a `next` value that was issued to this caller. Copy it exactly, or omit it to restart the list.',
    );
  }
  if (cursor.tool !== toolName)
    throw new CallError(
      "invalidCursor",
      `The argument "_cursor" belongs to ${truncateText(cursor.tool, 60)}. Call that tool with it.`,
    );
  return cursor;
}

function parseCursorPayload(payload: string): ListCursor | undefined {
  validateCursor ??= compileSchema({
    type: "object",
    required: ["tool", "args"],
    properties: {
      tool: STRING_SCHEMA,
      args: { type: "object" },
      state: { type: "object", properties: STATE_FIELD_SCHEMAS, required: REQUIRED_STATE_FIELDS },
    },
  }) as ValidateFunction<ListCursor>;
  try {
    const [tool, args, ...values] = parseLosslessJson(Buffer.from(payload, "base64url")) as unknown[];
    const state = unpackFields(values, STATE_FIELDS);
    const cursor = {
      tool,
      args,
      state: {
        ...state,
        nextPointers: (state.nextPointers as unknown[][]).map((pointer) => unpackFields(pointer, POINTER_FIELDS)),
      },
    };
    return validateCursor(cursor) ? cursor : undefined;
  } catch {
    return undefined;
  }
}
