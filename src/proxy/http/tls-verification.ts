/** Certificate pinning, and error messages for failed certificate verification. */
import type { TLSSocket } from "node:tls";
import { CallError } from "../../core/errors.ts";

/** Checks `socket` before any request is sent on it. Returns an error to reject the connection. */
export type CertificateVerifier = (socket: TLSSocket) => Error | undefined;

/** Matches the Node and OpenSSL error codes for an invalid certificate, such as `CERT_HAS_EXPIRED`. */
const CERTIFICATE_ERROR_CODE_PATTERN = /CERT|UNABLE_TO_(VERIFY|GET_ISSUER)|INVALID_(CA|PURPOSE)/;

/**
 * Creates a verifier that accepts only the certificate with `pinnedFingerprint` (SHA-256). It replaces the checks of
 * issuer, host name and validity period, which a self-signed certificate rarely passes.
 */
export function createPinVerifier(origin: URL, pinnedFingerprint: string, trustCommand: string): CertificateVerifier {
  return (socket) => {
    const fingerprint = socket.getPeerCertificate().fingerprint256;
    if (fingerprint === pinnedFingerprint) return undefined;
    const message = `The certificate of ${origin.host} has changed, so nothing was sent (502). Pinned: ${pinnedFingerprint}. Received: ${fingerprint}. If the server's administrator confirms the new fingerprint, run ${trustCommand} again.`;
    return new CallError("certificateChanged", message, { status: 502 });
  };
}

/**
 * Converts a certificate verification `error` to a `CallError` that names the fix. Returns any other error unchanged.
 */
export function translateCertificateError(error: Error, origin: URL, trustCommand: string): Error {
  const certificateErrorCode = [error, error.cause]
    .map((candidate) => String((candidate as NodeJS.ErrnoException | undefined)?.code))
    .find((code) => CERTIFICATE_ERROR_CODE_PATTERN.test(code));
  if (certificateErrorCode === undefined) return error;
  const message = `The certificate of ${origin.host} is not trusted, so nothing was sent (502): ${certificateErrorCode}. For a private CA, set upstream.tls.ca. For a self-signed certificate, run ${trustCommand}.`;
  return new CallError("certificateUntrusted", message, { status: 502 }, { cause: error });
}

/**
 * Returns the `vitrine trust` command that pins `origin`, in double quotes. Its argument is `profile` for the API at
 * `url`, and the origin for any other server, such as a token endpoint or a download host.
 */
export function formatTrustCommand(origin: URL, { url, profile = "" }: { url?: string; profile?: string }): string {
  const isApiOrigin = url !== undefined && new URL(url).origin === origin.origin;
  const profileArgument = profile.includes(" ") ? `'${profile}'` : profile;
  const command = `vitrine trust ${isApiOrigin ? profileArgument : origin.origin}`.trim();
  return `"${command}"`;
}
