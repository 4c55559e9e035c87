/** Reads and writes the certificate pins that `vitrine trust` creates. */
import { join } from "node:path";
import { readStateFile, writeStateFile } from "./state-files.ts";

/** Maps an origin to the SHA-256 fingerprint of its certificate, formatted as `AB:CD:…`. */
export type CertificatePins = Record<string, string>;

/** The content of pins.json. The file name and the key `pins` are part of the stored format. */
interface PinsFile {
  pins: CertificatePins;
}

const SHA256_FINGERPRINT_PATTERN = /^([\dA-F]{2}:){31}[\dA-F]{2}$/;

export function getPinsFilePath(stateDir: string): string {
  return join(stateDir, "pins.json");
}

/** Returns the pins for the origins of `urls`. Reads the file only if one of `urls` is https. */
export function readPinsForUrls(urls: (string | undefined)[], stateDir: string): CertificatePins {
  const origins = urls.flatMap((url = "") => (/^https:/i.test(url) && URL.canParse(url) ? new URL(url).origin : []));
  if (origins.length === 0) return {};
  return Object.fromEntries(Object.entries(readAllPins(stateDir)).filter(([origin]) => origins.includes(origin)));
}

export function savePin(origin: string, fingerprint: string, stateDir: string): void {
  const pinsFile: PinsFile = { pins: { ...readAllPins(stateDir), [origin]: fingerprint } };
  writeStateFile(getPinsFilePath(stateDir), pinsFile);
}

function readAllPins(stateDir: string): CertificatePins {
  const isValid = ({ pins }: Partial<PinsFile>): boolean =>
    typeof pins === "object" && Object.values(pins).every((pin) => SHA256_FINGERPRINT_PATTERN.test(pin));
  return readStateFile<PinsFile>(getPinsFilePath(stateDir), isValid, 'run "vitrine trust" again')?.pins ?? {};
}
