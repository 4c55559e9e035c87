import type { ListPage } from "../../proxy/pagination/paginator.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { createIncompleteTableError } from "./fetch-plan.ts";

/** Converts the tuples of one list to objects, with the column names that its first page gives. */
export class TupleRowConverter {
  #columnNames?: string[];
  #hasReadRows = false;

  constructor(readonly source: SqlTableSource) {}

  /** Returns the JSON of each row of `page` as an object, or `undefined` if the list has no column names. */
  convertRows({ envelope: { json, header }, rows }: ListPage): Buffer[] | undefined {
    if (!this.#hasReadRows) this.#columnNames = header?.columnNames;
    this.#hasReadRows = true;
    const columnNames = this.#columnNames;
    if (header && JSON.stringify(header.columnNames) !== JSON.stringify(columnNames))
      throw createIncompleteTableError(
        this.source,
        "A later page has a header row that differs from the first page's.",
      );
    if (!columnNames) return undefined;
    return rows.map((row) => {
      if (json.getType(row) !== "array") return json.getMaskedBytes(row);
      const members = json
        .getElements(row)
        .map(
          (cell, index) => `${JSON.stringify(columnNames[index] ?? `column${index + 1}`)}:${json.getMaskedJson(cell)}`,
        );
      return Buffer.from(`{${members.join(",")}}`);
    });
  }
}
