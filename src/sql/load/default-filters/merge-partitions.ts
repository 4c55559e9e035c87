/** Combines the lists that were read for each value of a filter, and verifies that they hold every row once. */
import { hash } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { isObject, type JsonObject, parseLosslessJson, stringifyLosslessJson } from "../../../core/json/lossless.ts";
import { normalizeName, truncateText } from "../../../core/text/words.ts";
import { getChunkBytes, toTableRow } from "../../chunks.ts";
import { findKeyField } from "../../tables/row-schema.ts";
import type { SqlTableSource } from "../../tables/table-catalog.ts";
import type { RowChunk } from "../../worker-protocol.ts";
import type { FetchedTableRows } from "../snapshot.ts";
import type { FilterBypassPlan, FilterPartition } from "./bypass-plan.ts";
import { createDefaultFilterError } from "./errors.ts";
import { getArgument, isFilteredField } from "./source-filters.ts";

/** Accumulates the rows of the lists of one `FilterBypassPlan`. */
export class PartitionMerger implements FetchedTableRows {
  readonly chunks: RowChunk[] = [];
  rowCount = 0;
  /** The digests of the rows of the previous lists, by row key. */
  readonly #digestsByKey = new Map<string, string[]>();
  /** For each partition, the fields that had one of the filter's values in every row so far. */
  readonly #coveringFields = new Map<FilterPartition, string[]>();

  constructor(
    readonly source: SqlTableSource,
    readonly plan: FilterBypassPlan,
  ) {}

  /** Adds the `chunks` that were read with `args`, without the rows of previous lists. Throws if that is not provable. */
  async addList(chunks: RowChunk[], args: JsonObject): Promise<void> {
    const newEntries: [string, string][] = [];
    for (const chunk of chunks) {
      const rows = parseLosslessJson(getChunkBytes(chunk)) as unknown[];
      const newRows = rows.filter((value) => {
        const row = toTableRow(value);
        const key = this.#getRowKey(row, chunk);
        this.#assertPartitioned(row, args, key !== undefined);
        if (key === undefined) return true;
        const digest = hash("sha1", stringifyLosslessJson(row), "base64");
        const previousDigests = this.#digestsByKey.get(key);
        if (previousDigests?.includes(digest)) return false;
        if (previousDigests) this.#reject(`Two values returned different rows with the key ${truncateText(key, 100)}.`);
        return newEntries.push([key, digest]);
      });
      this.rowCount += newRows.length;
      if (newRows.length === rows.length) this.chunks.push(chunk);
      else if (newRows.length > 0)
        this.chunks.push({ ...chunk, bytes: Buffer.from(stringifyLosslessJson(newRows)), isCompressed: false });
      await setImmediate();
    }
    for (const [key, digest] of newEntries)
      this.#digestsByKey.set(key, [...(this.#digestsByKey.get(key) ?? []), digest]);
  }

  #getRowKey(row: JsonObject, { parentKeyJson }: RowChunk): string | undefined {
    const { endpoint, keyCandidates } = this.source;
    const { isKeyKnown, candidateKeys } = endpoint.pagination;
    const keyFields = (isKeyKnown && candidateKeys[0]) || [findKeyField(Object.keys(row), keyCandidates) ?? ""];
    const values = keyFields.map((field) => row[field]);
    if (values.some((value) => value === undefined || value === null)) return undefined;
    return [parentKeyJson ?? [], values.map((value) => stringifyLosslessJson(value))].flat().join("/");
  }

  /**
   * An enum covers all rows only if a field of each row has one of its values, whereas a flag's two values always do.
   * A row without a key is distinct from those of other lists only if a field has the requested value.
   */
  #assertPartitioned(row: JsonObject, args: JsonObject, hasKey: boolean): void {
    for (const partition of this.plan.partitions) {
      const { filter, values, isFromWhere } = partition;
      const isFlag = filter.rule === "stateFlag";
      if (hasKey && (isFromWhere || isFlag)) continue;
      // A request without a flag is expected to return the rows that have the opposite of the other value.
      const allowedValues = (hasKey ? values : [getArgument(args, filter.argument) ?? !values[1]]).map(
        toComparableText,
      );
      const fields = flattenRow(row);
      const candidates =
        this.#coveringFields.get(partition) ??
        [...fields.keys()].filter((name) => !isFlag || isFilteredField(filter, name));
      const coveringFields = candidates.filter((name) => allowedValues.includes(toComparableText(fields.get(name))));
      this.#coveringFields.set(partition, coveringFields);
      if (coveringFields.length > 0) continue;
      this.#reject(
        hasKey
          ? `No field has one of the values of ${filter.argument} in every row, so these values may not cover all rows.`
          : `The rows have no key and no field with the requested ${filter.argument}, so two values may return the same row.`,
      );
    }
  }

  #reject(reason: string): never {
    const filters = this.plan.partitions.map(({ filter }) => filter);
    throw createDefaultFilterError(this.source, filters, reason);
  }
}

/** Returns the fields of `row` and, with dotted names, those of its nested objects, such as `attributes.status`. */
function flattenRow(row: JsonObject): Map<string, unknown> {
  return new Map(
    Object.entries(row).flatMap(([name, value]): [string, unknown][] =>
      isObject(value) ? Object.entries(value).map(([child, item]) => [`${name}.${child}`, item]) : [[name, value]],
    ),
  );
}

function toComparableText(value: unknown): string {
  return Array.isArray(value) && value.length !== 1 ? stringifyLosslessJson(value) : normalizeName(String(value));
}
