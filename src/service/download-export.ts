/** Authorizes and audits the download of an export. The link's secret is its only credential. */
import type { Caller } from "../core/caller.ts";
import { CallError, toCallError } from "../core/errors.ts";
import type { ExportDownload } from "../storage/exports/link-store.ts";
import { createCallEvent } from "../telemetry/call-event.ts";
import type { Service } from "./service.ts";

/** The limit per link, so that a leaked link cannot be used to saturate the server. */
const MAX_DOWNLOADS_PER_MINUTE = 30;

/**
 * Returns the export of `secret`, after the request has been recorded under `method` and the exporting caller. Throws
 * the same 404 error for a link that is unknown, has expired, or belongs to an ended grant.
 */
export async function authorizeDownload(
  { sqlResources, access, recorder }: Service,
  secret: string,
  method: "export/download" | "export/head",
): Promise<ExportDownload> {
  const event = createCallEvent({ transport: "http" }, method);
  try {
    const store = await sqlResources.exportStores.openLinkStore();
    const download = await store.findDownload(secret);
    if (!download) throw createLinkEndedError();
    const { id, owner, file, expiresAt } = download;
    event.exportId = id;
    event.caller = {
      ...owner,
      identityKey: "",
      isTokenVerified: true,
      tenantHeaders: {},
      permissions: [],
    } satisfies Caller;
    if (Date.now() >= expiresAt || (owner.grantId !== undefined && !(await access.isGrantActive(owner.grantId)))) {
      await store.deleteExport(id).catch(store.ledger.logFailure);
      throw createLinkEndedError();
    }
    const exceededLimit = access.rateLimiter.throttleEvent(`export:${id}`, MAX_DOWNLOADS_PER_MINUTE);
    if (exceededLimit) {
      const retryAfterSeconds = Math.ceil(exceededLimit.retryAfterMs / 1000);
      const message = `The limit of ${MAX_DOWNLOADS_PER_MINUTE} downloads a minute for one link is reached (429). Try again in ${retryAfterSeconds} s.`;
      throw new CallError("rateLimited", message, { status: 429, retryAfterSeconds });
    }
    if (method === "export/download")
      event.result = { type: "text", bytes: Buffer.alloc(0), rowCount: file.rowCount, exportedFile: file };
    return download;
  } catch (error) {
    event.error = toCallError(error);
    throw event.error;
  } finally {
    recorder.record(event);
  }
}

function createLinkEndedError(): CallError {
  const message =
    "This export link is unknown or has ended (404). A link lasts 15 minutes, and ends with the sign-in that created it. Export the query again.";
  return new CallError("exportLinkEnded", message, { status: 404 });
}
