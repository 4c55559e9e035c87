/** Finds the lines of a report that are totals. A label alone proves nothing: "Total Energies" is a supplier. */
import { CallError } from "../../core/errors.ts";
import { truncateText } from "../../core/text/words.ts";
import { addAmounts, countSummedRows, type LineAmounts, type LineGroup } from "./line-sums.ts";

export interface ReportLine {
  /** The line's text values, any of which may be its label. */
  labels: string[];
  amounts: LineAmounts;
  section?: string;
  /** What the structure of the report proves about the line. */
  role?: "data" | "total";
  /** The line has an account number, or another id. */
  hasIdentity: boolean;
  /** The line is the only one of its section, as a computed line between sections is. */
  isAloneInSection?: boolean;
}

/** `total` and `computed` labels cannot be the name of a company. `namedTotal` can. */
type LabelKind = "total" | "computed" | "namedTotal";

const TOTAL_SOURCE = "(grand |sub[- ]?|sous[- ])?tota(ls?|le|al|ux)|(gesamt|zwischen)?summe|gesamt|razem|suma";
const CATEGORY_SOURCE =
  "((other|operating|current|non-current|fixed) )?(income|revenues?|sales|expenses?|costs?( of .*)?|assets|liabilities( (and|&) equity)?|equity)";
/** English, German, French, Spanish, Italian, Dutch, Polish and Portuguese. */
const COMPUTED_SOURCE = [
  "(gross|net|operating|net operating|net other) (profit|income|loss|margin|result)|net assets|ebit(da)?|profit(?= (before|after|for))",
  "(roh|brutto|netto|rein|betriebs|jahres|finanz)(ertrag|gewinn|verlust|ergebnis|überschuss|fehlbetrag)(/(jahres|-)?fehlbetrag)?|(vorläufiges )?ergebnis (vor|nach) steuern",
  "marge (brute|commerciale)|(résultat|bénéfice) (net|brut|d['’]exploitation|financier|courant)( avant impôts?)?|excédent brut d['’]exploitation",
  "(margen|beneficio|resultado|utilidad) (brut[oa]|net[oa]|de explotación|antes de impuestos)",
  "(margine|utile|risultato) (lordo|netto|operativo( lordo)?|ante imposte)",
  "(bruto|netto|bedrijfs)(winst|marge|resultaat)|resultaat (voor|na) belasting(en)?",
  "zysk( [(]strata[)])? (brutto|netto|ze sprzedaży|z działalności operacyjnej)",
  "(lucro|resultado) (bruto|líquido|operacional)",
].join("|");
const LABEL_PATTERNS: [LabelKind, RegExp][] = [
  ["total", new RegExp(`^(${TOTAL_SOURCE})( (for )?${CATEGORY_SOURCE})?:?$`, "i")],
  [
    "computed",
    new RegExp(`^(${COMPUTED_SOURCE})([ /(]+loss\\)?)?( (before|after) tax(es)?| for the (period|year))?:?$`, "i"),
  ],
  ["namedTotal", new RegExp(`^(${TOTAL_SOURCE})\\b|\\b(${TOTAL_SOURCE}):?$`, "i")],
];
const MAX_LABEL_CHARS = 120;
/** Bounds the cost of the arithmetic. */
const MAX_CANDIDATE_COUNT = 5000;

/** Returns the totals among `lines` of the table `tableName`. Throws for a line that may be either a total or data. */
export function findTotalLines(lines: ReportLine[], tableName: string): Set<ReportLine> {
  const totals = new Set(lines.filter(({ role }) => role === "total"));
  const hasIdentities = lines.some(({ hasIdentity }) => hasIdentity);
  const hasLabels = lines.some(({ labels }) => labels.length > 0);
  /** Lines whose amounts make them totals, although a coincidence would too. */
  const weakTotals: ReportLine[] = [];
  /** Lines with an id that have the label and the amounts of a total. */
  const identifiedTotals: ReportLine[] = [];
  /** The data lines above the current line, split at each total and at each change of section. */
  const groups: LineGroup[] = [];
  let isGroupOpen = false;
  let candidateCount = 0;

  for (const [index, line] of lines.entries()) {
    if (!line.role && isTotal(line, index)) totals.add(line);
    const isData = !totals.has(line) && line.amounts.size > 0;
    if (isData) {
      if (!isGroupOpen || line.section !== lines[index - 1]?.section) groups.push({ sums: new Map(), rows: [] });
      const group = groups.at(-1) as LineGroup;
      addAmounts(group.sums, line.amounts);
      group.rows.push(line.amounts);
    }
    isGroupOpen = isData;
  }
  // A report whose totals have no id shows that its lines with an id are data.
  const hasAnonymousTotal = [...totals].some((line) => !line.hasIdentity && !weakTotals.includes(line));
  const [unprovenLine] = hasAnonymousTotal ? [] : [...identifiedTotals, ...weakTotals];
  if (unprovenLine) throw createUnprovenTotalError(unprovenLine, tableName);
  return totals;

  function isTotal(line: ReportLine, index: number): boolean {
    const kind = findLabelKind(line);
    const lacksIdentity = hasIdentities && !line.hasIdentity;
    const isLast = index === lines.length - 1;
    const isBlank = hasLabels && line.labels.length === 0 && !line.hasIdentity;
    if (!kind && !line.isAloneInSection && !isBlank && !(lacksIdentity && isLast)) return false;
    if (line.amounts.size === 0) return kind === "total" && !line.hasIdentity;
    if (++candidateCount > MAX_CANDIDATE_COUNT) throw createUnprovenTotalError(line, tableName);

    const allowsDifference = kind === "computed" || line.isAloneInSection === true;
    const rowCount =
      countSummedRows(line.amounts, groups, allowsDifference) ||
      (kind ? countSummedRows(line.amounts, [findFollowingGroup(lines, index)], false) : 0);
    const isZero = [...line.amounts.values()].every((amount) => amount === 0);
    if (line.hasIdentity) {
      if (kind === "total" && rowCount > 0 && !isZero) return true;
      // "Total" alone is also the name of a company, but "Total expenses" is not.
      const isHeading =
        kind === "total" && findLabelKind({ labels: line.labels.filter((label) => label.includes(" ")) }) === kind;
      if (kind && (rowCount > 1 || isHeading) && !isZero) identifiedTotals.push(line);
      return false;
    }
    const isLikelyTotal = line.isAloneInSection || (kind !== undefined && (kind !== "namedTotal" || lacksIdentity));
    if (isLikelyTotal && (rowCount > 0 || isZero)) {
      // A line that subtracts rows within the only group gives that group's value for later computed lines.
      if (allowsDifference && groups.length === 1 && rowCount > 0)
        (groups[0] as LineGroup).sums = new Map(line.amounts);
      return true;
    }
    if (isLikelyTotal && (kind || groups.length > 0) && lines.length > 1)
      throw createUnprovenTotalError(line, tableName);
    if (isZero || rowCount === 0 || (rowCount === 1 && !kind)) return false;
    // A line that lacks only its id may be an item such as "Unallocated".
    if (rowCount === 1 || !(kind || isBlank)) weakTotals.push(line);
    return true;
  }
}

export function findLabelKind({ labels }: Pick<ReportLine, "labels">): LabelKind | undefined {
  const shortLabels = labels.filter(({ length }) => length <= MAX_LABEL_CHARS);
  return LABEL_PATTERNS.find(([, pattern]) => shortLabels.some((label) => pattern.test(label.trim())))?.[0];
}

/** Returns the lines after `index`, up to the next that may be a total. Some reports put a total above its lines. */
function findFollowingGroup(lines: ReportLine[], index: number): LineGroup {
  const group: LineGroup = { sums: new Map(), rows: [] };
  for (let next = index + 1; next < lines.length; next++) {
    const line = lines[next] as ReportLine;
    if (line.role === "total" || (!line.hasIdentity && findLabelKind(line))) break;
    addAmounts(group.sums, line.amounts);
    group.rows.push(line.amounts);
  }
  return group;
}

export function createUnprovenTotalError({ labels }: Pick<ReportLine, "labels">, tableName: string): CallError {
  const label = JSON.stringify(truncateText(labels.join(" | "), MAX_LABEL_CHARS));
  return new CallError(
    "ambiguousReportRow",
    `The query has no result, because the row ${label} of ${tableName} may be a total or data, and neither the report's structure nor its amounts show which. Call the report's own tool and read its amounts.`,
  );
}
