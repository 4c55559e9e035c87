/** Formats a `CallEvent` as one audit log line, which contains no token, secret or result data. */
import { createHash, hash } from "node:crypto";
import type { Caller } from "../../core/caller.ts";
import { EXPORT_SECRET_PREFIX } from "../../core/export.ts";
import { countChunkBytes } from "../../core/json/bytes.ts";
import { MASK, type SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import { truncateText } from "../../core/text/words.ts";
import { getResultChunks } from "../../core/tool.ts";
import type { CallEvent } from "../call-event.ts";
import { AuditMasker } from "./masking.ts";

export const AUDIT_FORMAT_VERSION = 1;

/** The stored format of an audit log line. Its keys and their order must not change. */
export interface AuditEntry {
  v: number;
  time: string;
  /** The `Transport` of the call. */
  door: string;
  method: string;
  /** The verified subject, or else `local` or a short hash of the token. Null if the caller was not identified. */
  caller: string | null;
  organization?: string;
  agent?: string;
  client?: string;
  tenant?: Record<string, string>;
  profile?: string;
  /** The profiles that a SQL query used, unless that is only `profile`. Each request then names its own. */
  profiles?: readonly string[];
  tool?: string;
  /** If their JSON exceeds 4 KiB, this is its first 4 KiB as a string, and `argumentsCut` is set. */
  arguments?: unknown;
  argumentsCut?: true;
  /** `probe` marks a request that only tested a credential or its form. */
  requests: { target: string; status?: number; probe?: boolean; profile?: string }[];
  outcome: string;
  status?: number;
  /**
   * The message of a denial or an exceeded limit. Upstream error messages are omitted, because they may contain data.
   */
  reason?: string;
  rows?: number;
  bytes?: number;
  sha256?: string;
  ms: number;
  /** The ids of background loads. They link the entry of a call to the `background/load` entries of its loads. */
  loads?: string[];
  files?: CallEvent["files"];
  /** The id of an export. It links the entry of `sql.export` to those of its downloads. */
  export?: string;
}

const MAX_ARGUMENT_BYTES = 4096;
const MAX_TARGET_LENGTH = 1024;
const MAX_NAME_LENGTH = 200;
const MAX_REASON_LENGTH = 400;
/** A client can repeat a download link in any argument, as with `resources/read`. */
const EXPORT_SECRET_PATTERN = new RegExp(`${EXPORT_SECRET_PREFIX}[\\da-f]{8,}`, "g");

/** Returns the JSON line for `event`, including its newline. `time` is an ISO 8601 timestamp. */
export function formatAuditEntry(
  event: CallEvent,
  durationMs: number,
  time: string,
  secretMatcher: SecretFieldMatcher,
): string {
  const { caller, result, error } = event;
  const resultChunks = result && getResultChunks(result);
  const file = result?.type === "text" ? result.exportedFile : undefined;
  const masker = new AuditMasker(secretMatcher, caller?.redactToken);
  // Each value takes at least 2 bytes, so values beyond this count would be truncated anyway. If the call sent
  // requests, all values are visited, because any secret among them may appear in a request URL.
  const maxValueCount = event.requests.length > 0 ? Number.POSITIVE_INFINITY : MAX_ARGUMENT_BYTES / 2;
  const argumentsJson =
    event.arguments === undefined ? undefined : masker.maskArguments(event.arguments, maxValueCount);
  // Redact before truncating. Otherwise a truncated token would not match, and its prefix would be logged.
  const sanitizeText = (text: string, maxLength: number): string => truncateText(masker.redactToken(text), maxLength);
  const tenantHeaders = Object.entries(caller?.tenantHeaders ?? {});
  const profiles = event.usedProfiles?.some((name) => name !== event.profile) ? event.usedProfiles : undefined;
  const entry: AuditEntry = {
    v: AUDIT_FORMAT_VERSION,
    time,
    door: event.transport,
    method: truncateText(event.method, MAX_NAME_LENGTH),
    caller: caller ? getCallerLabel(caller) : null,
    organization: caller?.organization,
    agent: caller?.agent && sanitizeText(caller.agent, MAX_NAME_LENGTH),
    client: caller?.client && truncateText(caller.client, MAX_TARGET_LENGTH),
    tenant:
      tenantHeaders.length === 0
        ? undefined
        : Object.fromEntries(
            tenantHeaders.map(([name, value]) => [
              name,
              secretMatcher.isSecretName(name) ? MASK : sanitizeText(value, MAX_NAME_LENGTH),
            ]),
          ),
    profile: event.profile,
    profiles,
    tool: event.isKnownTool ? event.tool : event.tool && sanitizeText(event.tool, MAX_NAME_LENGTH),
    requests: event.requests.map(({ target, status, isProbe, profile }) => ({
      target: truncateText(masker.maskUrl(target), MAX_TARGET_LENGTH),
      status,
      probe: isProbe,
      profile: profiles && profile,
    })),
    outcome: error?.kind ?? "ok",
    status: error?.data.status,
    reason:
      error?.kind === "denied" || error?.kind === "limit" ? sanitizeText(error.message, MAX_REASON_LENGTH) : undefined,
    rows: result?.type === "text" ? result.rowCount : undefined,
    bytes: file?.sizeBytes ?? (resultChunks && countChunkBytes(resultChunks)),
    sha256: file?.sha256 ?? (resultChunks && computeSha256(resultChunks)),
    ms: Math.round(durationMs * 10) / 10,
    loads: event.loadIds,
    files: event.files,
    export: event.exportId ?? file?.id,
  };
  const json = JSON.stringify(entry);
  // `argumentsJson` is appended as text, so that its numbers keep every digit.
  const line =
    argumentsJson === undefined ? `${json}\n` : `${json.slice(0, -1)},${formatArgumentsField(argumentsJson)}}\n`;
  return line.replace(EXPORT_SECRET_PATTERN, MASK);
}

function getCallerLabel({ subject, isLocal, accounts: [account] }: Caller): string | null {
  return subject ?? (isLocal ? "local" : account ? `token:${account.slice(0, 12)}` : null);
}

function formatArgumentsField(json: string): string {
  // A UTF-16 code unit takes at most 3 bytes in UTF-8, so the bytes of a short string need not be counted.
  if (json.length * 3 <= MAX_ARGUMENT_BYTES || Buffer.byteLength(json) <= MAX_ARGUMENT_BYTES)
    return `"arguments":${json}`;
  const truncatedJson = Buffer.from(json.slice(0, MAX_ARGUMENT_BYTES)).toString("utf8", 0, MAX_ARGUMENT_BYTES);
  // Truncation inside a multi-byte character leaves a trailing U+FFFD.
  return `"arguments":${JSON.stringify(truncatedJson.replace(/\ufffd$/, ""))},"argumentsCut":true`;
}

/** Returns the hexadecimal SHA-256 of the concatenated `chunks`. For one chunk, `hash` is faster than a `Hash` object. */
function computeSha256(chunks: readonly Buffer[]): string {
  if (chunks.length === 1) return hash("sha256", chunks[0] as Buffer, "hex");
  return chunks.reduce((digest, chunk) => digest.update(chunk), createHash("sha256")).digest("hex");
}
