/** `GET /console`: a single HTML response, with the script and the style sheet inlined. */
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { memoizeByKey } from "../../core/memoize.ts";
import { resolvePackagePath, VERSION } from "../../package.ts";
import type { Settings } from "../../settings/settings.ts";
import { CONSOLE_SCRIPT_PATH, CONSOLE_STYLE_PATH, type PageConfig } from "../../ui/console/page-config.ts";
import type { RouteHandler } from "../http/route-handler.ts";

const FAVICON_DATA_URL =
  "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24' fill='none' stroke='%230f8b7d' stroke-width='2' stroke-linejoin='round'%3E%3Cpath d='M12 2l9 5v10l-9 5-9-5V7zM3 7l9 5 9-5M12 12v10'/%3E%3C/svg%3E";

/** Matches `gzip` in an Accept-Encoding header, unless its quality is zero (`gzip;q=0`), which means "not acceptable". */
const ACCEPTS_GZIP_PATTERN = /\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))/i;

interface ConsolePage {
  html: Buffer;
  gzippedHtml: Buffer;
  headers: Record<string, string>;
}

const getConsolePage = memoizeByKey(buildConsolePage);

export const serveConsole: RouteHandler = ({ settings }, request, response) => {
  const page = getConsolePage(settings);
  response.setHeader("vary", "Origin, Accept-Encoding");
  if (request.headers["if-none-match"] === page.headers.etag) return void response.writeHead(304, page.headers).end();
  const acceptsGzip = ACCEPTS_GZIP_PATTERN.test(request.headers["accept-encoding"] ?? "");
  const body = acceptsGzip ? page.gzippedHtml : page.html;
  response.writeHead(200, {
    ...page.headers,
    ...(acceptsGzip && { "content-encoding": "gzip" }),
    "content-type": "text/html; charset=utf-8",
    "content-length": body.length,
  });
  response.end(body);
};

/** Builds the page and its headers. The Content-Security-Policy allows only the inlined script and style, by hash. */
function buildConsolePage({ server, upstream, chat, auth }: Settings): ConsolePage {
  const script = readFileSync(resolvePackagePath(CONSOLE_SCRIPT_PATH), "utf8");
  const style = readFileSync(resolvePackagePath(CONSOLE_STYLE_PATH), "utf8");
  const pageConfig: PageConfig = {
    version: VERSION,
    publicUrl: server.publicUrl,
    forwardHeaders: upstream.forwardHeaders,
    hasModel: chat !== undefined,
    isOAuthEnabled: auth.mode === "oauth",
  };
  // Escaping "<" prevents a value from closing the script element that contains the JSON.
  const pageConfigJson = JSON.stringify(pageConfig).replaceAll("<", "\\u003c");
  const html = Buffer.from(`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<title>Vitrine</title><link rel="icon" href="${FAVICON_DATA_URL}"><style>${style}</style></head>
<body><noscript>The console needs JavaScript.</noscript>
<script type="application/json" id="page-config">${pageConfigJson}</script>
<script type="module">${script}</script></body></html>`);
  const cspDirectives = [
    "default-src 'none'",
    `script-src 'sha256-${hash("sha256", script, "base64")}'`,
    `style-src 'sha256-${hash("sha256", style, "base64")}'`,
    "connect-src 'self'",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ];
  return {
    html,
    gzippedHtml: gzipSync(html),
    headers: {
      "content-security-policy": cspDirectives.join("; "),
      "x-content-type-options": "nosniff",
      "referrer-policy": "same-origin",
      "cache-control": "no-cache",
      etag: `W/"${hash("sha256", html, "base64url")}"`,
    },
  };
}
