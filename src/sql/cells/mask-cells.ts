import { isSecretPair, SecretCellFinder } from "../../core/json/secret-cells.ts";
import { MASK, type SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import { maskSecretsInText } from "../../core/json/secret-text.ts";
import { type CellRow, getCellText } from "./cell.ts";

/** Masks the secret cells of `rows` in place. `names` are the names of their columns. */
export function maskBodyRows(rows: CellRow[], names: string[], matcher: SecretFieldMatcher): void {
  const finder = new SecretCellFinder(matcher, names);
  const hasSecretColumns = finder.hasSensitiveColumns || names.length <= 2;
  for (const { cells } of rows) {
    if (hasSecretColumns) for (const index of finder.findSecretIndexes(cells.map(getCellText))) cells[index] = MASK;
    for (let index = 0; index < cells.length; index++) {
      // A cell may hold a JSON document, as exports of metadata do.
      const cell = cells[index] as string;
      if (cell[0] === "{" || cell[0] === "[") cells[index] = maskSecretsInText(cell, matcher);
    }
  }
}

/** Masks in place the secrets of `rows`, which are outside the table and are quoted in notes: `IBAN:;DE02…`. */
export function maskSkippedRows(rows: CellRow[], matcher: SecretFieldMatcher): void {
  const finder = new SecretCellFinder(matcher);
  const isSecret = (label: string, value: string): boolean => isSecretPair(label.replace(/:$/, ""), value, matcher);
  for (const row of rows) {
    const texts = row.cells.map(getCellText);
    const secretIndexes = finder.findSecretIndexes(texts);
    row.cells = texts.map((text, index) => {
      const [label = "", value = ""] = text.split(/[:=]/, 2);
      const previousText = texts.slice(0, index).findLast(Boolean) ?? "";
      if (text !== "" && (secretIndexes.includes(index) || isSecret(previousText, text))) return MASK;
      return value !== "" && isSecret(label, value.trim()) ? `${label}: ${MASK}` : text;
    });
  }
}
