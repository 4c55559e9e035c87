/** Recognizes the labels of total and balance rows. A label alone proves nothing: "Total Energies" is a supplier. */

/**
 * `total` is a word such as "Subtotal" alone, and `namedTotal` has further words, as in "Total Marketing". `derived` is
 * computed from other rows in another way, as "Gross profit" is.
 */
export type SummaryLabel = "total" | "namedTotal" | "derived" | "openingBalance" | "balance";

const TOTAL_SOURCE =
  "(?:(?:grand|sub|sous|net)[- ]?)?tota(?:ls?|le|al|ux|les|lt)|sum|(?:gesamt|zwischen|end)?summen?|(?:ins)?gesamt(?:betrag|ergebnis)?|razem|suma|ogółem|łącznie|podsumowanie|somme|summa|celkem|итого|всего|合計|合计";
/** Words after which a total label still cannot be the name of a company or an account. */
const TOTAL_QUALIFIER_SOURCE =
  "général|general|result|amounts?|debits?|credits?|débits?|crédits?|soll|haben|deposits|withdrawals|des (?:opérations|mouvements)|uznań|obciążeń|\\(?(?:EUR|USD|GBP|PLN|CHF)\\)?";
const OPENING_SOURCE =
  "(?:opening|beginning|starting|previous|initial) (?:ledger )?balance|(?:balance )?(?:brought forward|b/f)|anfangs(?:saldo|bestand)|(?:alter|letzter) (?:kontostand|saldo)|saldo (?:początkowe|otwarcia|inicial|iniziale|anterior)|(?:saldo)?vortrag|solde (?:initial|précédent|d.ouverture)|ancien solde|beginsaldo";
const BALANCE_SOURCE =
  "(?:closing|ending|final|new|available|current) (?:ledger )?balance|(?:balance )?(?:carried forward|c/f)|balance (?:as )?(?:at|of|on)(?= (?:\\p{L}+ )?\\d+[-./, ]+\\w)|(?:end|schluss|eind|tages)saldo|endbestand|(?:neuer )?kontostand|neuer saldo|saldo (?:końcowe|zamknięcia|finale?|am|per)|solde (?:final|au|de clôture)|nouveau solde|(?:balance|saldo|solde)(?= ?:?$)";
const DERIVED_SOURCE =
  "(?:gross|net|operating) (?:profit|loss|margin|result)|net (?:operating )?(?:income|movement|change|cash flow)|profit (?:before|after) tax|ebit(?:da)?|average|rohertrag|jahresüberschuss|résultat net|zysk (?:brutto|netto)";
const COUNT_SOURCE =
  "(?:number|count|no\\.) of (?:transactions|records|rows|entries)|anzahl (?:der )?(?:umsätze|buchungen)";

const compileLabel = (source: string): RegExp => new RegExp(`^[#*\\s]*(?:${source})(?![\\p{L}\\d])`, "iu");
const LABEL_RULES: [SummaryLabel, RegExp][] = [
  ["total", compileLabel(`(?:(?:${TOTAL_SOURCE})(?: (?:${TOTAL_QUALIFIER_SOURCE}))?|${COUNT_SOURCE})[ :*]*$`)],
  ["openingBalance", compileLabel(OPENING_SOURCE)],
  ["balance", compileLabel(BALANCE_SOURCE)],
  ["derived", compileLabel(`(?:${DERIVED_SOURCE})(?:[ /]*\\(?loss\\)?)?[ :*]*$`)],
  ["namedTotal", compileLabel(`${TOTAL_SOURCE}|.* (?:(?:sub)?total|summe|gesamt|ergebnis|razem|suma):?$`)],
];
/** Every label has one of these, so that most cells need only this test. */
const LABEL_HINT_PATTERN =
  /tota|s[uo]m|gesamt|razem|ogó|łącz|celk|итог|всег|合|bal|sald|sold|forward|[bc]\/f|stand|vortrag|ergeb| of |anzahl|gross |net|operating |profit |ebit(?:da)?$|average|rohertrag|überschuss|zysk /i;
/** An opening balance with at most a date after it, unlike "Previous balance payment". */
const PLAIN_OPENING_PATTERN = compileLabel(
  `(?:${OPENING_SOURCE})(?: (?:as )?(?:at|of|on|am|vom|per|au))?(?:\\P{L}*(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\\p{L}*)?\\P{L}*$`,
);
const MAX_LABEL_CHARS = 80;

/** Returns the kind of the first of `cells` that may label a summary row. */
export function findSummaryLabel(cells: string[]): SummaryLabel | undefined {
  for (const cell of cells) {
    // Numbers, dates and IRIs are most cells. They start with one of `-./0-9`, and have no space.
    const isValue = cell.charCodeAt(0) >= 0x2d && cell.charCodeAt(0) <= 0x39 && !cell.includes(" ");
    if (isValue || cell.length > MAX_LABEL_CHARS || !LABEL_HINT_PATTERN.test(cell)) continue;
    const rule = LABEL_RULES.find(([, pattern]) => pattern.test(cell));
    if (rule) return rule[0];
  }
  return undefined;
}

export function isPlainOpeningLabel(cell: string): boolean {
  return cell.length <= MAX_LABEL_CHARS && PLAIN_OPENING_PATTERN.test(cell);
}

/** Whether the column `name` has a running balance, which no row adds to. */
export function isBalanceColumnName(name: string): boolean {
  return /\bbal\b|balance|saldo|solde|kontostand/i.test(name);
}
