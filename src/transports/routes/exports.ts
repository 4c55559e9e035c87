/** `GET /exports/<secret>`: the download link of `sql.export`. */
import { pipeline } from "node:stream/promises";
import { EXPORT_PATH_PREFIX } from "../../core/export.ts";
import { authorizeDownload } from "../../service/download-export.ts";
import { SLOW_CLIENT_TIMEOUT_MS } from "../http/load-shedding.ts";
import type { RouteHandler } from "../http/route-handler.ts";

export const serveExport: RouteHandler = async (service, request, response) => {
  const [secret = ""] = (request.url ?? "").slice(EXPORT_PATH_PREFIX.length).split("?");
  const isHead = request.method === "HEAD";
  response.setHeader("cache-control", "no-store");
  response.setHeader("referrer-policy", "no-referrer");
  const { file, readParts } = await authorizeDownload(service, secret, isHead ? "export/head" : "export/download");
  response.writeHead(200, {
    "content-type": file.mediaType.startsWith("text/") ? `${file.mediaType}; charset=utf-8` : file.mediaType,
    // With this length, a client reports a download that ends early as failed.
    "content-length": file.sizeBytes,
    "content-disposition": `attachment; filename="${file.name}"`,
    "x-content-type-options": "nosniff",
    "x-robots-tag": "noindex",
    // Tells nginx not to copy the file to its own disk.
    "x-accel-buffering": "no",
  });
  if (isHead) return void response.end();
  response.setTimeout(SLOW_CLIENT_TIMEOUT_MS, () => response.destroy());
  await pipeline(readParts(), response);
};
