/** Lists the columns of a row schema, with the types that `sql.schema` can state for them. */
import { splitWords } from "../../core/text/words.ts";
import {
  isDateLikeFieldName,
  isLabelFieldName,
  isMeasureFieldName,
  isMoneyFieldName,
} from "../tables/column-name-hints.ts";
import { getExpectedLogicalType, getSqlType, isObjectArraySchema, type SqlValueSchema } from "../tables/row-schema.ts";

export interface ListedColumn {
  path: string[];
  schema: SqlValueSchema;
  /** The DuckDB type, or `UNKNOWN_SQL_TYPE`. */
  sqlType: string;
}

/** Stands for the type of a column whose values decide it. */
export const UNKNOWN_SQL_TYPE = "unknown";

/** Text with such a name may be a date, although the name does not say so. */
const PERIOD_WORD_PATTERN = /^(start|end|from|to|since|until|period|month|deadline|birthday|dob|.*date)$/;
const TIME_DESCRIPTION_PATTERN = /\b(date|timestamp|ISO[ -]?8601|RFC[ -]?3339|YYYY)\b/i;
const NUMBER_OR_DATE_PATTERN = /^-?\d[\d./-]*(T|$)/;

/** Returns the leaf columns of `objectSchema`. Arrays of objects are omitted, because they are child tables. */
export function listColumns(objectSchema: SqlValueSchema, parentPath: string[] = []): ListedColumn[] {
  return [...(objectSchema.fields ?? [])].flatMap(([name, schema]) => {
    const path = [...parentPath, name];
    if (isObjectArraySchema(schema)) return [];
    if (schema.kind !== "array" && schema.fields?.size) return listColumns(schema, path);
    return { path, schema, sqlType: getListedSqlType(name, schema) };
  });
}

/** Returns the observed type of the column `name`, or else its declared type unless the rows are likely to refine it. */
export function getListedSqlType(name: string, schema: SqlValueSchema): string {
  return schema.observedSqlType ?? (dependsOnRows(name, schema) ? UNKNOWN_SQL_TYPE : getSqlType(name, schema));
}

function dependsOnRows(name: string, schema: SqlValueSchema): boolean {
  const { kind, items, description = "", example = "" } = schema;
  if (schema.isOverridden) return false;
  if (kind === "unknown" || kind === "object") return true;
  if (kind === "array") return !items || dependsOnRows(name, items);
  const words = splitWords(name);
  const lastWord = words.at(-1) ?? "";
  const hasTimeName = !isMoneyFieldName(name) && isDateLikeFieldName(name);
  // Such a number may be a Unix time, or a date in digits.
  if (kind === "integer" || kind === "decimal") return hasTimeName;
  if (getExpectedLogicalType(name, schema) !== "text" || schema.enumValues || schema.isIri) return false;
  if (hasTimeName || PERIOD_WORD_PATTERN.test(lastWord) || lastWord === "count") return true;
  if (isLabelFieldName(name) || /\b(id|identifier)\b/i.test(description)) return false;
  const hasNumericName = isMeasureFieldName(name) || isMoneyFieldName(lastWord) || words.at(-2) === "per";
  return hasNumericName || NUMBER_OR_DATE_PATTERN.test(example) || TIME_DESCRIPTION_PATTERN.test(description);
}
