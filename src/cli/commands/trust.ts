import { CallError, SetupError } from "../../core/errors.ts";
import { fetchPeerCertificate, type PeerCertificateInfo } from "../../proxy/fetch-certificate.ts";
import { loadSettings, type SettingsFlags } from "../../settings/load.ts";
import { parseHttpUrl } from "../../settings/network-validation.ts";
import { readPinsForUrls, savePin } from "../../settings/tls-pins.ts";
import { formatLabeledFields, joinEscapedLines } from "../format.ts";
import { promptForInput } from "../prompt.ts";
import { resolveProfileArgument } from "../select-profile.ts";

const LABEL_WIDTH = 9;

/** `profileOrUrl` is a profile name, or the URL of a server that the API depends on, such as its token endpoint. */
export async function runTrustCommand(
  profileOrUrl: string | undefined,
  flags: SettingsFlags & { fingerprint?: string },
): Promise<void> {
  const settings = await loadSettings(flags);
  const isUrl = profileOrUrl?.includes("://");
  const profile = isUrl ? undefined : resolveProfileArgument(settings, profileOrUrl);
  const { upstream, stateDir } = profile?.settings ?? settings;
  const urlText = isUrl ? profileOrUrl : upstream.url;
  const url = urlText === undefined ? undefined : parseHttpUrl(urlText, "The URL");
  if (url?.protocol !== "https:") {
    const urlSource = isUrl ? "the URL argument" : "upstream.url";
    throw new SetupError("invalidUsage", `There is no certificate to pin, because ${urlSource} is not an https URL.`);
  }
  const certificateInfo = await fetchPeerCertificate(url, upstream);
  const fingerprint = certificateInfo.certificate.fingerprint256;
  const pinnedFingerprint = readPinsForUrls([url.origin], stateDir)[url.origin];
  console.log(joinEscapedLines(formatCertificateReport(url, certificateInfo, pinnedFingerprint)));

  if (flags.fingerprint !== undefined) {
    if (normalizeFingerprint(flags.fingerprint) !== normalizeFingerprint(fingerprint))
      throw new CallError("pinNotConfirmed", "The certificate does not match --fingerprint. Nothing was pinned.");
  } else if (pinnedFingerprint !== fingerprint) {
    const confirmation = await promptForInput(
      "Does the server's administrator confirm this fingerprint? Pin it [y/N]: ",
    );
    if (!/^y(es)?$/i.test(confirmation))
      throw new CallError("pinNotConfirmed", "Nothing was pinned. To confirm without a prompt, pass --fingerprint.");
  }
  if (pinnedFingerprint === fingerprint) return console.log("This certificate is already pinned.");
  savePin(url.origin, fingerprint, stateDir);
  console.log(
    `Pinned for ${url.origin}. Any other certificate from that origin is rejected. Restart a running "vitrine serve".`,
  );
}

function formatCertificateReport(
  url: URL,
  { certificate, verificationError }: PeerCertificateInfo,
  pinnedFingerprint: string | undefined,
): string[] {
  const { subject, issuer, subjectAltName, validFrom, validTo, fingerprint256 } = certificate;
  const isExpired = Date.parse(validTo) < Date.now();
  const replacedFingerprint = pinnedFingerprint === fingerprint256 ? undefined : pinnedFingerprint;
  const fieldLines = formatLabeledFields(
    [
      ["Subject", subject],
      ["Names", subjectAltName],
      ["Issuer", issuer === subject ? "self-signed" : issuer],
      ["Valid", `${validFrom} to ${validTo}${isExpired ? " (expired)" : ""}`],
      [
        "Verified",
        verificationError
          ? `no: ${verificationError}`
          : "yes, so no pin is needed, and a pin would reject a renewed certificate",
      ],
      ["SHA-256", fingerprint256],
      ["Replaces", replacedFingerprint],
    ],
    LABEL_WIDTH,
  );
  return [
    `${url.host} presents ${replacedFingerprint ? "a CHANGED" : "this"} certificate. No credential was sent.`,
    // Node separates the attributes of a subject or an issuer with newlines.
    ...fieldLines.map((line) => line.replaceAll("\n", ", ")),
  ];
}

/** Accepts the formats of openssl and browsers: `sha256 Fingerprint=AB:CD:…`, `ab cd …` and `abcd…`. */
function normalizeFingerprint(fingerprint: string): string {
  return fingerprint.replace(/^sha-?256( fingerprint)?|[\s:=]/gi, "").toUpperCase();
}
