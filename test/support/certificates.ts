import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createTempDirectory } from "./files.ts";
import { findExecutable } from "./prerequisites.ts";

export const OPENSSL_PATH = findExecutable("openssl");

/**
 * Creates a certificate and its key. By default it is self-signed for a short host name, like that of a Service Layer.
 * `ipAddress` is an IP address for `subjectAltName`. `issuer` is another result of this function.
 */
export function createCertificate({ commonName = "b1server", ipAddress, issuer } = {}) {
  const directory = createTempDirectory();
  const keyPath = join(directory, "key.pem");
  const certPath = join(directory, "certificate.pem");
  const args = [
    ..."req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2".split(" "),
    ...["-subj", `/CN=${commonName}`, "-keyout", keyPath, "-out", certPath],
    ...(ipAddress ? ["-addext", `subjectAltName=IP:${ipAddress}`] : []),
    ...(issuer ? ["-CA", issuer.certPath, "-CAkey", issuer.keyPath] : []),
  ];
  execFileSync(OPENSSL_PATH, args, { stdio: "pipe" });
  const cert = readFileSync(certPath);
  return {
    key: readFileSync(keyPath),
    cert,
    certPath,
    keyPath,
    fingerprint: new X509Certificate(cert).fingerprint256,
  };
}
