import type { X509Certificate } from "node:crypto";
import { CallError } from "../core/errors.ts";
import { createHttpConnector, type HttpConnectionSettings } from "./http/connection.ts";
import { sendGet } from "./http/send.ts";
import type { CertificateVerifier } from "./http/tls-verification.ts";
import { createConnectionError } from "./response/upstream-errors.ts";

export interface PeerCertificateInfo {
  certificate: X509Certificate;
  /** Why CA or host name verification fails. Absent if the certificate passes both. */
  verificationError?: string;
}

/**
 * Performs a TLS handshake with `url`, through the same proxy as API requests, and returns the server's certificate.
 * The verifier rejects every connection, so the GET that triggers the handshake is never sent.
 */
export async function fetchPeerCertificate(url: URL, settings: HttpConnectionSettings): Promise<PeerCertificateInfo> {
  let certificateInfo: PeerCertificateInfo | undefined;
  const captureCertificate: CertificateVerifier = (socket) => {
    const certificate = socket.getPeerX509Certificate();
    certificateInfo = certificate && {
      certificate,
      verificationError: socket.authorized ? undefined : String(socket.authorizationError),
    };
    // This error is reported only if `certificateInfo` is undefined.
    return new Error(`${url.host} presented no certificate.`);
  };
  const connection = await createHttpConnector(settings, captureCertificate)(url);
  const request = { origin: url.origin, target: "/", headers: {}, timeoutMs: settings.timeoutMs };
  const error = await sendGet(connection, request).catch((error: Error) => error);
  await connection.destroy();
  if (certificateInfo) return certificateInfo;
  throw error instanceof CallError ? error : createConnectionError(error as Error, url.host);
}
