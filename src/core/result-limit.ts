import { countCharacters } from "./json/bytes.ts";

/** The maximum size of one tool result. */
export interface ResultLimit {
  resultChars: number;
  /**
   * What `resultChars` counts. The default limit counts UTF-8 bytes, because some clients limit characters and others
   * bytes. A configured limit counts characters.
   */
  resultUnit: "bytes" | "characters";
}

/** Returns the size of `text` in `resultUnit`. It is never less than the length of a string, or more than that of a Buffer. */
export function measureResultText(text: string | Buffer, { resultUnit }: ResultLimit): number {
  if (resultUnit === "bytes") return Buffer.byteLength(text);
  return typeof text === "string" ? text.length : countCharacters(text);
}

/** Returns the longest prefix of `text` whose size is at most `maxSize`, in the unit of `limit`. */
export function sliceResultText(text: string, maxSize: number, limit: ResultLimit): string {
  if (limit.resultUnit === "characters") return text.slice(0, maxSize);
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(maxSize)).read);
}
