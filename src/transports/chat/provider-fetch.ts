import { limitBytes } from "../../core/byte-limit.ts";
import { CallError } from "../../core/errors.ts";
import { MIB } from "../../core/units.ts";
import { createHttpConnector } from "../../proxy/http/connection.ts";
import { readPinsForUrls } from "../../settings/tls-pins.ts";

const MAX_RESPONSE_BYTES = 32 * MIB;
const CONNECT_TIMEOUT_MS = 10_000;

/**
 * Returns the subset of `fetch` that the SDK's adapters use, for the provider at `baseUrl`. It connects in the same way
 * as requests to the API, so `HTTPS_PROXY` and the certificate pins in `stateDirectory` apply. It follows no redirect,
 * which would send the API key and the conversation to a URL that the operator did not configure.
 */
export function createProviderFetch(baseUrl: URL, stateDirectory: string): typeof fetch {
  const pins = readPinsForUrls([baseUrl.href], stateDirectory);
  const connect = createHttpConnector({ timeoutMs: CONNECT_TIMEOUT_MS, pins });
  const pendingDispatcher = connect(baseUrl);
  return async (url, init = {}) => {
    const { origin, pathname, search } = new URL(String(url));
    const dispatcher = await pendingDispatcher;
    const { statusCode, headers, body } = await dispatcher
      .request({
        origin,
        path: pathname + search,
        method: "POST",
        headers: Object.fromEntries(new Headers(init.headers)),
        body: String(init.body),
        signal: init.signal,
      })
      .catch((error: unknown) => {
        throw rewordCertificateError(error, origin);
      });
    return new Response(limitBytes(body, MAX_RESPONSE_BYTES, createResponseTooLargeError), {
      status: statusCode,
      headers: Object.entries(headers).map(([name, value]) => [name, String(value)]),
    });
  };
}

/**
 * Replaces the connector's error for an untrusted certificate, which recommends `upstream.tls.ca`. That setting applies
 * to the API and not to the provider at `origin`. Any other `error` is returned unchanged.
 */
function rewordCertificateError(error: unknown, origin: string): unknown {
  if (!(error instanceof CallError && error.cause)) return error;
  const hint = `For a private CA, set NODE_EXTRA_CA_CERTS. For a self-signed server, run "vitrine trust ${origin}"`;
  return new Error(`The provider's certificate is not trusted. ${hint}`, { cause: error.cause });
}

function createResponseTooLargeError(): Error {
  return new Error("The provider's response is larger than 32 MiB.");
}
