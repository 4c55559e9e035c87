import { isUtf8 } from "node:buffer";
import { createRequire } from "node:module";
import { SetupError } from "../errors.ts";

type EncodingModule = typeof import("@exodus/bytes/encoding.js");

/** The first byte of the UTF-8 byte order mark. */
const BOM_FIRST_BYTE = 0xef;
const ENCODING_BY_BOM: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };

/**
 * Converts `bytes` from `charset` to UTF-8 without a byte order mark. A byte order mark overrides `charset`. Throws if
 * `charset` is unknown.
 */
export function toUtf8(bytes: Buffer, charset = "utf-8"): Buffer {
  // Every JSON response passes through here, and nearly all are UTF-8 already. Decoding and re-encoding one would
  // cost 1.5 to 12 ms of CPU per MB, and loading the library about 40 ms.
  if (/^utf-?8/i.test(charset) && bytes[0] !== BOM_FIRST_BYTE && isUtf8(bytes)) return bytes;
  const { legacyHookDecode } = createRequire(import.meta.url)("@exodus/bytes/encoding.js") as EncodingModule;
  return Buffer.from(legacyHookDecode(bytes, charset));
}

/**
 * Decodes an operator's file as UTF-8, or as UTF-16 if it starts with that byte order mark. Throws for any other
 * encoding, because a replaced character would silently change a filter or a name. `label` names the file in the error.
 */
export function decodeTextFile(bytes: Buffer, label: string): string {
  const encoding = ENCODING_BY_BOM[bytes.toString("hex", 0, 2)] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (error) {
    throw new SetupError(
      "invalidEncoding",
      `${label} is not valid ${encoding.toUpperCase()}. It may be in a legacy encoding such as Windows-1252. Save it as UTF-8.`,
      { cause: error },
    );
  }
}
