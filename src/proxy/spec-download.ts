import type { RequestAuth } from "../core/caller.ts";
import type { Cancellation } from "../core/cancellation.ts";
import { SecretFieldMatcher } from "../core/json/secret-fields.ts";
import type { CallContext, UpstreamRequestRecord } from "../core/tool.ts";
import { isODataMetadataUrl } from "../openapi/odata/metadata-url.ts";
import type { DocumentDownloader } from "../openapi/spec-source.ts";
import type { UpstreamSettings } from "../settings/sections/upstream.ts";
import { sendWithAuthRenewal } from "./credentials/renewal.ts";
import type { StoredCredential } from "./credentials/stored-credential.ts";
import { createHttpConnector } from "./http/connection.ts";
import { isRedirect } from "./http/redirect.ts";
import { ACCEPTED_ENCODINGS, type HttpResponse, sendGet, USER_AGENT } from "./http/send.ts";
import { createPublicDownloader } from "./public-download.ts";
import { redactBuffer } from "./redact.ts";
import { createUpstreamStatusError } from "./response/upstream-errors.ts";
import { formatPrefixedToken, getTokenPlacement } from "./token-form/placement.ts";

/**
 * Creates the downloader for spec files. An OData service requires authentication for `$metadata`, so that document is
 * requested with `credential` if it is on the origin of `settings.url`. Every other URL is requested without a
 * credential, because a `$ref` could point to any operation of the API.
 */
export function createSpecDownloader(settings: UpstreamSettings, credential?: StoredCredential): DocumentDownloader {
  const downloadPublicDocument = createPublicDownloader(settings);
  const upstreamUrl = settings.url === undefined ? undefined : new URL(settings.url);
  return async (url, maxBytes) => {
    if (url.origin !== upstreamUrl?.origin || !isODataMetadataUrl(url)) return downloadPublicDocument(url, maxBytes);
    const target = url.pathname + (url.search || upstreamUrl.search);
    const sendRequest = async (auth: RequestAuth, cancellation?: Cancellation): Promise<HttpResponse> => {
      const connection = await createHttpConnector(settings)(url);
      try {
        const headers = buildMetadataHeaders(settings, auth);
        const { timeoutMs } = settings;
        return await sendGet(connection, { origin: url.origin, target, headers, timeoutMs, maxBytes, cancellation });
      } finally {
        await connection.destroy();
      }
    };
    const resendRequest = async (auth: RequestAuth, call: CallContext): Promise<number> => {
      const record: UpstreamRequestRecord = { target: url.pathname, isProbe: true };
      call.requests.push(record);
      record.status = (await sendRequest(auth, call.cancellation)).status;
      return record.status;
    };
    const { response, auth } = await sendWithAuthRenewal(
      credential,
      (auth) =>
        credential?.guardRequest?.({
          path: url.pathname,
          getOperationName: () => "$metadata",
          send: () => sendRequest(auth),
          resend: (call) => resendRequest(auth, call),
        }) ?? sendRequest(auth),
    );
    if (response.status === 200) return { url, body: response.body };
    if (isRedirect(response)) {
      throw new Error(
        `the server redirects (${response.status}), possibly to a login page. Check the spec URL and upstream.auth.`,
      );
    }
    const body = redactBuffer(response.body, [auth.token ?? "", ...(auth.secrets ?? [])], "error");
    throw createUpstreamStatusError({ ...response, body }, new SecretFieldMatcher(), credential ? "stored" : "none");
  };
}

function buildMetadataHeaders(settings: UpstreamSettings, auth: RequestAuth): Record<string, string> {
  const { token } = auth;
  const placement = token === undefined ? undefined : getTokenPlacement({ token }, settings, {});
  return {
    "user-agent": USER_AGENT,
    "accept-encoding": ACCEPTED_ENCODINGS,
    ...settings.headers,
    accept: "application/xml",
    ...auth.headers,
    ...(placement && { [placement.location.name]: formatPrefixedToken(placement.prefixes[0] ?? "", placement.token) }),
  };
}
