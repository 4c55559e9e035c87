import { isUtf8 } from "node:buffer";
import { unescape as decodePercentEscapes } from "node:querystring";

const EXTENDED_FILE_NAME_PATTERN = /;\s*filename\*\s*=\s*"?utf-8'[^']*'([^;"]+)/i;
const FILE_NAME_PATTERN = /;\s*filename\s*=\s*(?:"((?:[^"\\]|\\.)+)"|([^;"]+))/i;
/** Matches a last path segment that names a representation of a record, as in `/invoices/7/pdf`. */
const REPRESENTATION_PATTERN = /^(pdf|csv|xml|xlsx|zip|download|content|file|data|raw|\$value)$/i;

/**
 * Returns the name in the `contentDisposition` header (RFC 6266). Without one, returns the last segment of `path` if it
 * has an extension, and otherwise joins the two segments that identify the record. The name is untrusted.
 */
export function getResponseFileName(contentDisposition: string, path: string): string {
  const extendedName = EXTENDED_FILE_NAME_PATTERN.exec(contentDisposition)?.[1];
  if (extendedName) return decodePercentEscapes(extendedName);
  const [, quotedName, plainName] = FILE_NAME_PATTERN.exec(contentDisposition) ?? [];
  const headerName = quotedName?.replace(/\\(.)/g, "$1") ?? plainName?.trim();
  if (headerName) return decodePercentEscapes(decodeHeaderText(headerName));
  const segments = path
    .split("/")
    .filter(Boolean)
    .map((segment) => decodePercentEscapes(segment));
  if (segments.length > 1 && REPRESENTATION_PATTERN.test(segments.at(-1) ?? "")) segments.pop();
  return segments.slice(segments.at(-1)?.includes(".") ? -1 : -2).join("-");
}

/** Decodes `text` as UTF-8 if it is UTF-8 that was read as Latin-1, as header bytes are. */
function decodeHeaderText(text: string): string {
  const bytes = Buffer.from(text, "latin1");
  return bytes.toString("latin1") === text && isUtf8(bytes) ? bytes.toString() : text;
}
