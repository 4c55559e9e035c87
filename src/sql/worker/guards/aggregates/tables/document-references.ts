/** Finds the order, invoice or account that the rows of a separate list refer to. */
import { splitQualifiedName } from "../../../../parser/qualified-names.ts";
import { getDocumentReferenceRank } from "../../../../tables/money-names.ts";
import type { SqlDocumentTable } from "../../../../worker-protocol.ts";
import type { ColumnStats } from "../../../column-stats.ts";
import type { LoadedTable } from "./table-statistics.ts";

export interface DocumentReference {
  document: SqlDocumentTable;
  /** The column that has the id or the IRI of a row of `document`. */
  column: ColumnStats;
}

/** Returns the reference from `loaded` to the one of `documents` that most likely has the currency of its rows. */
export function findDocumentReference(
  { plan, table }: LoadedTable,
  documents: SqlDocumentTable[],
): DocumentReference | undefined {
  const references = [...table.rootStats.children.values()].flatMap((field) => {
    const column = field.children.get("id") ?? field.children.get("@id") ?? field;
    const kind = table.inferredTypes.get(column)?.kind;
    if (column.valueCount === 0 || (kind !== "integer" && kind !== "text")) return [];
    return documents.flatMap((document) => {
      const [[schemaName, tableName], [documentSchemaName, documentName]] = [
        splitQualifiedName(plan.name),
        splitQualifiedName(document.name),
      ];
      const rank =
        schemaName === documentSchemaName ? getDocumentReferenceRank(tableName, field.name, documentName) : undefined;
      return rank === undefined ? [] : { document, column, rank };
    });
  });
  return references.sort((left, right) => left.rank - right.rank)[0];
}
