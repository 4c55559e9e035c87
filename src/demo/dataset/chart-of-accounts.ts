/** Reference data that does not depend on the dataset's size: VAT rates, cost groups and bank accounts. */
import type { CostGroup, TaxGroup } from "../api.generated.ts";
import type { LedgerBankAccount } from "./ledger.ts";
import type { SampleCurrency } from "./money.ts";

function createTaxGroup(id: number, rate: number | null): TaxGroup {
  const isExempt = rate === null;
  return {
    "@id": `/tax-groups/${id}`,
    "@type": "TaxGroup",
    id,
    name: isExempt ? "Exempt" : `VAT ${rate}%`,
    rate,
    exempt: isExempt,
  };
}

function createCostGroup(id: number, name: string): CostGroup {
  return { "@id": `/cost-groups/${id}`, "@type": "CostGroup", id, name, code: String(400 + id) };
}

export const TAX_GROUPS = {
  standard: createTaxGroup(1, 23),
  reduced: createTaxGroup(2, 8),
  books: createTaxGroup(3, 5),
  zero: createTaxGroup(4, 0),
  exempt: createTaxGroup(5, null),
};

export const COST_GROUPS = {
  subcontractors: createCostGroup(1, "Subcontractors"),
  materials: createCostGroup(2, "Materials"),
  software: createCostGroup(3, "Software and hosting"),
  office: createCostGroup(4, "Rent and office"),
  travel: createCostGroup(5, "Travel"),
  marketing: createCostGroup(6, "Marketing"),
  professionalServices: createCostGroup(7, "Legal and accounting"),
  insurance: createCostGroup(8, "Insurance"),
  salaries: createCostGroup(9, "Salaries"),
  bankFees: createCostGroup(10, "Bank fees"),
};

/** One account per currency, and a reserve account in PLN. */
export const BANK_ACCOUNTS: Record<SampleCurrency | "reserve", LedgerBankAccount> = {
  PLN: { id: 1, name: "Current account", currency: "PLN" },
  EUR: { id: 2, name: "Euro account", currency: "EUR" },
  USD: { id: 3, name: "Dollar account", currency: "USD" },
  reserve: { id: 4, name: "Reserve", currency: "PLN" },
};
