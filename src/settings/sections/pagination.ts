import type { Count } from "../../core/units.ts";

/** Overrides the detected pagination. `none` means that one response contains the complete list. */
export type PagingSettings = "none" | PagingCorrection;

export interface PagingCorrection {
  /** The pagination style. No other style is tried. */
  style?: "page" | "offset" | "cursor" | "lastId" | "link" | "none";
  /** The query parameter that takes the page number, offset, cursor or last id. */
  parameter?: string;
  /** The number of the first page. When set, it is also sent in the first request. */
  firstPage?: 0 | 1;
  /** The query parameter that takes the page size. */
  sizeParameter?: string;
  /** The largest page size that the API accepts. */
  maxSize?: Count;
  /** The dotted path of the rows in a response. */
  rows?: string;
  /** The dotted path of the total row count, or the name of its header. `false` ignores any detected total. */
  total?: (string & {}) | false; // The schema generator reduces `string | false` to `false`.
  /** The dotted path of the next cursor or link, or the name of its header. */
  next?: string;
  /** The fields that uniquely identify a row. */
  key?: string[];
}
