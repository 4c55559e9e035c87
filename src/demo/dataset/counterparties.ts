/** Generates the fictional clients, suppliers and institutions, and the clients' projects. */
import type { CostGroup, Counterparty, TaxGroup } from "../api.generated.ts";
import { toDayIndex } from "./calendar.ts";
import { COST_GROUPS, TAX_GROUPS } from "./chart-of-accounts.ts";
import type { LedgerClient, LedgerCounterparty, LedgerProject, LedgerSupplier } from "./ledger.ts";
import type { SampleCurrency } from "./money.ts";
import type { SeededRandom } from "./random.ts";

export interface LedgerCounterparties {
  clients: LedgerClient[];
  suppliers: LedgerSupplier[];
  bank: LedgerCounterparty;
  taxOffice: LedgerCounterparty;
  payroll: LedgerCounterparty;
  projects: LedgerProject[];
  records: Counterparty[];
}

interface SampleCountry {
  code: string;
  currency: SampleCurrency;
  legalForm: string;
  cities: string[];
}

const POLAND: SampleCountry = {
  code: "PL",
  currency: "PLN",
  legalForm: "sp. z o.o.",
  cities: ["Łódź", "Kraków", "Gdańsk", "Poznań"],
};
const GERMANY: SampleCountry = {
  code: "DE",
  currency: "EUR",
  legalForm: "GmbH",
  cities: ["Köln", "München", "Lübeck"],
};
const FRANCE: SampleCountry = { code: "FR", currency: "EUR", legalForm: "SARL", cities: ["Orléans", "Besançon"] };
const UNITED_STATES: SampleCountry = {
  code: "US",
  currency: "USD",
  legalForm: "Inc.",
  cities: ["Denver", "San José"],
};

// The lengths of this array and `INDUSTRY_NAMES` are coprime, so every combination occurs once before a name repeats.
const CLIENT_NAME_PREFIXES: [string, SampleCountry][] = [
  ["Żurawiec", POLAND],
  ["Grünwinkel & Söhne", GERMANY],
  ["Modrzewik", POLAND],
  ["Quillmere", UNITED_STATES],
  ["Świerkosz", POLAND],
  ["Jaskółczyn", POLAND],
  ["L'Écrevanne", FRANCE],
  ["Bursztynka", POLAND],
  ["Łęgowit", POLAND],
  ["Weißdorner", GERMANY],
  ["Czaplinex", POLAND],
  ["Źródlan", POLAND],
  ["O'Tarrow", UNITED_STATES],
  ["Kminkor", POLAND],
  ["Gęsiborek", POLAND],
  ["Brumeçay", FRANCE],
  ["Wrzosmar", POLAND],
  ["Trzmielak", POLAND],
  ["Jarzębit", POLAND],
];
const INDUSTRY_NAMES = [
  "Logistics",
  "Foods",
  "Energy",
  "Medical",
  "Textiles",
  "Robotics",
  "Retail",
  "Marine",
  "Timber",
  "Optics",
  "Glass",
  "Agro",
  "Packaging",
  "Motors",
  "Ceramics",
  "Labs",
];
const PROJECT_NAMES = [
  "Warehouse rollout",
  "Billing migration",
  "Plant monitoring",
  "Customer portal",
  "Network renewal",
];

const SUPPLIER_TEMPLATES: [name: string, country: SampleCountry, costGroup: CostGroup, taxGroup: TaxGroup][] = [
  ["Dzięciołek Instalacje", POLAND, COST_GROUPS.subcontractors, TAX_GROUPS.standard],
  ["Śrubomir", POLAND, COST_GROUPS.materials, TAX_GROUPS.standard],
  ["Kodołamacz Studio", POLAND, COST_GROUPS.subcontractors, TAX_GROUPS.standard],
  ["Käuzchen Bauteile", GERMANY, COST_GROUPS.materials, TAX_GROUPS.zero],
  ["Nimbrook Cloud", UNITED_STATES, COST_GROUPS.software, TAX_GROUPS.zero],
  ["Przewodex", POLAND, COST_GROUPS.materials, TAX_GROUPS.standard],
  ["Noclegi Pod Żółwiem", POLAND, COST_GROUPS.travel, TAX_GROUPS.reduced],
  ["Rozgłośnik", POLAND, COST_GROUPS.marketing, TAX_GROUPS.standard],
  ["Ateliers Fougèrine", FRANCE, COST_GROUPS.subcontractors, TAX_GROUPS.zero],
  ["Bitoróg Systemy", POLAND, COST_GROUPS.software, TAX_GROUPS.standard],
  ["Taksówki Chyżyk", POLAND, COST_GROUPS.travel, TAX_GROUPS.reduced],
  ["Kamienica Wróblin", POLAND, COST_GROUPS.office, TAX_GROUPS.standard],
  ["Liczydłowo", POLAND, COST_GROUPS.professionalServices, TAX_GROUPS.standard],
  ["Parasolnia Ubezpieczenia", POLAND, COST_GROUPS.insurance, TAX_GROUPS.exempt],
];

/** Generates one client per 33 of `invoiceCount`, but at least 12. The first 40% of the clients have a project. */
export function generateCounterparties(invoiceCount: number, random: SeededRandom): LedgerCounterparties {
  const records: Counterparty[] = [];

  function createCounterparty(
    name: string,
    type: Counterparty["type"],
    country: SampleCountry,
    overrides?: Partial<Counterparty>,
  ): LedgerCounterparty {
    const id = records.length + 1;
    const isInstitution = type === "institution";
    const record: Counterparty = {
      "@id": `/counterparties/${id}`,
      "@type": "Counterparty",
      id,
      name: isInstitution ? name : `${name} ${country.legalForm}`,
      type,
      tin: isInstitution ? null : `${country.code}000${random.nextInteger(1000, 9999)}${String(id).padStart(3, "0")}`,
      country: country.code,
      city: random.pickItem(country.cities),
      paymentTermDays: isInstitution ? 0 : random.pickItem([14, 14, 21, 30, 30, 45]),
      requireAttachment: false,
      cyclic: isInstitution,
      budgetNeutral: false,
      ...overrides,
    };
    records.push(record);
    return { record, currency: country.currency };
  }

  const uniqueNameCount = CLIENT_NAME_PREFIXES.length * INDUSTRY_NAMES.length;
  const clientCount = Math.min(Math.max(Math.round(invoiceCount / 33), 12), uniqueNameCount);
  const clients = Array.from({ length: clientCount }, (_, index): LedgerClient => {
    const [namePrefix, country] = CLIENT_NAME_PREFIXES[index % CLIENT_NAME_PREFIXES.length] as [string, SampleCountry];
    const name = `${namePrefix} ${INDUSTRY_NAMES[index % INDUSTRY_NAMES.length]}`;
    return {
      ...createCounterparty(name, "client", country),
      paymentDelayDays: random.pickItem([-4, 0, 0, 3, 8, 15, 40]),
      projects: [],
    };
  });
  const suppliers = SUPPLIER_TEMPLATES.map(([name, country, costGroup, taxGroup]): LedgerSupplier => {
    const requireAttachment = costGroup !== COST_GROUPS.travel;
    return { ...createCounterparty(name, "supplier", country, { requireAttachment }), costGroup, taxGroup };
  });
  return {
    clients,
    suppliers,
    bank: createCounterparty("Bank Sójkowski", "institution", POLAND),
    taxOffice: createCounterparty("Tax office", "institution", POLAND, { budgetNeutral: true }),
    payroll: createCounterparty("Payroll", "institution", POLAND),
    projects: clients
      .slice(0, Math.round(clientCount * 0.4))
      .map((client, index) => generateProject(index + 1, client, random)),
    records,
  };
}

function generateProject(id: number, client: LedgerClient, random: SeededRandom): LedgerProject {
  const startMonth = random.nextInteger(0, 12);
  const project: LedgerProject = {
    id,
    name: `${random.pickItem(PROJECT_NAMES)} for ${client.record.name}`,
    client,
    startDay: toDayIndex(startMonth, 1),
    endDay: id % 3 === 0 ? undefined : toDayIndex(startMonth + random.nextInteger(9, 18), 0),
  };
  client.projects.push(project);
  return project;
}
