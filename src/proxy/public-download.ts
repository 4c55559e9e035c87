import { MIB } from "../core/units.ts";
import { isODataMetadataUrl } from "../openapi/odata/metadata-url.ts";
import type { DocumentDownloader } from "../openapi/spec-source.ts";
import type { UpstreamSettings } from "../settings/sections/upstream.ts";
import { createHttpConnector } from "./http/connection.ts";
import { getRedirectUrl, MAX_REDIRECTS } from "./http/redirect.ts";
import { ACCEPTED_ENCODINGS, ResponseTooLargeError, sendGet } from "./http/send.ts";

/**
 * Creates a downloader for public documents, such as spec files. It sends no credential, follows only same-origin
 * redirects, and uses the proxy and CA in `settings`. Its error messages are clauses for the caller to embed.
 */
export function createPublicDownloader(settings: UpstreamSettings): DocumentDownloader {
  return async (initialUrl, maxBytes) => {
    const connection = await createHttpConnector(settings)(initialUrl);
    // If `Accept` lists several media types, OData services send `$metadata` as JSON or reject the request.
    const accept = isODataMetadataUrl(initialUrl) ? "application/xml" : "application/json, application/yaml, */*";
    const headers = { accept, "accept-encoding": ACCEPTED_ENCODINGS };
    try {
      let url = initialUrl;
      for (let redirectCount = 0; redirectCount <= MAX_REDIRECTS; redirectCount++) {
        const response = await sendGet(connection, {
          origin: url.origin,
          target: url.pathname + url.search,
          headers,
          timeoutMs: settings.timeoutMs,
          maxBytes,
        });
        if (response.status === 200) return { url, body: response.body };
        const redirectUrl = getRedirectUrl(response, url.href);
        if (!redirectUrl) throw new Error(`the server responded with status ${response.status}`);
        if (redirectUrl.origin !== initialUrl.origin) {
          throw new Error(
            `the server redirects to another origin, ${redirectUrl.origin}; if you trust that origin, use its URL directly`,
          );
        }
        url = redirectUrl;
      }
      throw new Error(`the server redirects more than ${MAX_REDIRECTS} times`);
    } catch (error) {
      if (error instanceof ResponseTooLargeError) {
        const sizeLimit = maxBytes % MIB === 0 ? `${maxBytes / MIB} MiB` : `${maxBytes} bytes`;
        throw new Error(`the response exceeds the size limit of ${sizeLimit}`, { cause: error });
      }
      // If every IP address of a host refuses the connection, Node throws an AggregateError with an empty message.
      throw error instanceof AggregateError ? error.errors[0] : error;
    } finally {
      await connection.destroy();
    }
  };
}
