import querystring from "node:querystring";

/** Decodes percent escapes and `+` in `text`. Unlike `decodeURIComponent`, it does not throw on a malformed escape. */
export function decodeQueryComponent(text: string): string {
  return /[%+]/.test(text) ? querystring.unescape(text.replaceAll("+", " ")) : text;
}
