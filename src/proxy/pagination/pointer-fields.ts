/** Finds the response fields that hold a link, a cursor or a number for the next page. */
import { findFieldsByRole } from "./envelope.ts";
import type { ResponseField } from "./envelope-fields.ts";
import type { PageContext } from "./page-context.ts";

/** Matches an absolute URL, an absolute path, a query string, or a relative path with a query string. */
const LINK_PATTERN = /^(https?:\/\/|\/|\?|[^\s?=&]*\?[^=]*=)/i;

/**
 * Returns the non-empty fields that point to the next page: the field that the current pointer was read from, or else
 * the `next` fields. `cursor` fields are used only if the response has neither.
 */
export function findPointerFields({ envelope, pointer: { sourceFieldPath } }: PageContext): ResponseField[] {
  const nextFields = sourceFieldPath
    ? envelope.fields.filter(({ path }) => path.join(".") === sourceFieldPath)
    : findFieldsByRole(envelope, "next");
  return (nextFields.length > 0 ? nextFields : findFieldsByRole(envelope, "cursor")).filter(({ text }) => text !== "");
}

/** Whether the response has a pointer field, even one that yields no usable pointer. */
export function hasPointerField(context: PageContext): boolean {
  return findPointerFields(context).length > 0;
}

/** Whether the field holds a link. A base64 cursor may start with a slash, so a query or a scheme is required too. */
export function isLinkField({ text }: ResponseField): boolean {
  return LINK_PATTERN.test(text) && /[?:]/.test(text);
}
