/** Serves the MCP App that displays `sql.query` results. Its source is in src/ui/app. */
import { readFile } from "node:fs/promises";
import { isObject } from "../../core/json/lossless.ts";
import { APP_DOCUMENT_PATH, APP_EXTENSION_NAME, APP_MEDIA_TYPE, APP_URI_PREFIX } from "../../core/mcp-meta.ts";
import { resolvePackagePath } from "../../package.ts";
import type { RequestContext } from "../../service/pipeline.ts";
import type { Service } from "../../service/service.ts";
import { createCallEvent } from "../../telemetry/call-event.ts";

/** Returns whether `clientCapabilities` declares the Apps extension with the App's media type. */
export function supportsApps(clientCapabilities: unknown): boolean {
  const extensions = isObject(clientCapabilities) && clientCapabilities.extensions;
  const extension = isObject(extensions) && extensions[APP_EXTENSION_NAME];
  return isObject(extension) && Array.isArray(extension.mimeTypes) && extension.mimeTypes.includes(APP_MEDIA_TYPE);
}

/** Matches the App's URI in any release, because a host reads the URI that an earlier conversation stored. */
export function isAppUri(uri: unknown): uri is string {
  return (
    typeof uri === "string" &&
    uri.startsWith(APP_URI_PREFIX) &&
    /^[\w.+-]{1,64}$/.test(uri.slice(APP_URI_PREFIX.length))
  );
}

/** Reads the App's document as the content of `uri`, and audits the request. Without `csp`, a host allows no network. */
export async function readAppResource(service: Service, requestContext: RequestContext, uri: string): Promise<object> {
  const text = await readFile(resolvePackagePath(APP_DOCUMENT_PATH), "utf8");
  service.recorder.record(createCallEvent(requestContext, "resources/read", { arguments: { uri } }));
  return { uri, mimeType: APP_MEDIA_TYPE, text, _meta: { ui: { prefersBorder: false } } };
}
