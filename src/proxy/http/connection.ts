import { existsSync, readFileSync } from "node:fs";
import { rootCertificates, type TLSSocket } from "node:tls";
import type { buildConnector, Dispatcher, Pool } from "undici";
import { getErrorMessage, SetupError } from "../../core/errors.ts";
import type { UpstreamSettings } from "../../settings/sections/upstream.ts";
import { assertNoSocksProxy, findProxyUrl, readProxyVariable } from "./proxy-environment.ts";
import {
  type CertificateVerifier,
  createPinVerifier,
  formatTrustCommand,
  translateCertificateError,
} from "./tls-verification.ts";

const MAX_CONNECTIONS = 256;

/** A pool of connections to one origin. */
export type HttpConnection = Dispatcher;

/** Creates a pool of keep-alive connections to `origin`. */
export type HttpConnector = (origin: URL) => Promise<HttpConnection>;

export type HttpConnectionSettings = Pick<UpstreamSettings, "tls" | "timeoutMs" | "pins" | "url" | "profile">;

/**
 * Creates a connector from `settings`. The CA file and proxy variables are read immediately, so that an invalid value
 * fails at start-up. undici is loaded on the connector's first call. A certificate is checked by `customVerifier` if
 * there is one, else against the pin of its origin, else against the CAs.
 */
export function createHttpConnector(
  settings: HttpConnectionSettings,
  customVerifier?: CertificateVerifier,
): HttpConnector {
  const { tls, timeoutMs, pins = {} } = settings;
  const ca = tls?.ca === undefined ? undefined : [...getDefaultCaCertificates(), readCaCertificate(tls.ca)];
  const proxyUrls = { httpProxy: readProxyVariable("http_proxy"), httpsProxy: readProxyVariable("https_proxy") };
  for (const origin of Object.keys(pins)) assertNoSocksProxy(new URL(origin));
  return async (origin) => {
    const { buildConnector, EnvHttpProxyAgent, Pool } = await import("undici");
    const trustCommand = formatTrustCommand(origin, settings);
    const pin = pins[origin.origin];
    const verifier = customVerifier ?? (pin === undefined ? undefined : createPinVerifier(origin, pin, trustCommand));
    if (customVerifier) assertNoSocksProxy(origin);
    const translateError = (error: Error): Error => translateCertificateError(error, origin, trustCommand);
    const poolOptions = {
      connections: MAX_CONNECTIONS,
      // Disable undici's timeouts, because each request has a single deadline of its own.
      headersTimeout: 0,
      bodyTimeout: 0,
      // A resumed TLS session presents no certificate, so session caching is disabled when there is a verifier.
      connect: { ca, timeout: timeoutMs, rejectUnauthorized: !verifier, ...(verifier && { maxCachedSessions: 0 }) },
    };
    // With a proxy, `connect` is the function that opens the tunnel. In both cases the pool receives only verified
    // sockets.
    const createPool = (poolOrigin: string | URL, { connect, ...otherOptions }: Pool.Options): HttpConnection => {
      const openSocket = typeof connect === "function" ? connect : buildConnector(connect);
      return new Pool(poolOrigin, {
        ...otherOptions,
        connect: createVerifyingConnector(openSocket, verifier, translateError),
      });
    };
    return findProxyUrl(origin)
      ? new EnvHttpProxyAgent({ ...poolOptions, ...proxyUrls, factory: createPool })
      : createPool(origin.origin, poolOptions);
  };
}

/** Wraps `openSocket` so that a socket that `verifier` rejects is destroyed before any request is written to it. */
function createVerifyingConnector(
  openSocket: buildConnector.connector,
  verifier: CertificateVerifier | undefined,
  translateError: (error: Error) => Error,
): buildConnector.connector {
  return (options, callback) =>
    openSocket(options, (error, socket) => {
      if (error) return callback(translateError(error), null);
      const verificationError = verifier?.(socket as TLSSocket);
      if (!verificationError) return callback(null, socket);
      socket.destroy();
      callback(verificationError, null);
    });
}

/**
 * Returns Node's root certificates and `NODE_EXTRA_CA_CERTS` (often a corporate proxy's CA). The `ca` option replaces
 * both.
 */
function getDefaultCaCertificates(): string[] {
  const extraCaPath = process.env.NODE_EXTRA_CA_CERTS;
  return extraCaPath && existsSync(extraCaPath)
    ? [...rootCertificates, readFileSync(extraCaPath, "utf8")]
    : [...rootCertificates];
}

function readCaCertificate(path: string): string {
  let pem: string;
  try {
    pem = readFileSync(path, "utf8");
  } catch (error) {
    throw new SetupError("unreadableFile", `upstream.tls.ca: ${getErrorMessage(error)}`, { cause: error });
  }
  const startIndex = pem.indexOf("-----BEGIN CERTIFICATE-----");
  if (startIndex < 0) throw new SetupError("invalidSetting", `upstream.tls.ca: ${path} contains no PEM certificate.`);
  return pem.slice(startIndex);
}
