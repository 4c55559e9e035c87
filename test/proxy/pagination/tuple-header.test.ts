import { expect, test } from "vitest";
import { scanJson } from "../../../src/core/json/scanner.ts";
import { findTupleHeader } from "../../../src/proxy/pagination/tuple-header.ts";

test.each([
  ['[["month","amount"],["2026-01","10"]]', true],
  ['[["Monat","Betrag"],["Januar",10]]', true],
  ['[["name","city"],["Ann","Oslo"]]', true],
  ['[["month","amount"]]', true],
  ['[["account","2026-01","2026-02"],["Rent","10","20"]]', true],
  ['[["","Jan","Feb"],["Rent",1,2]]', true],
  ['[["Konto","Betrag","Betrag"],["Rent",1,2]]', true],
  ['[["Konto","2025","2026"],["Rent",1,2]]', true],
  ['[["Kunde","Betrag"],["Acme","10,50 €"]]', true],
  ['[["Kundennummer","Stadt"],["K-1","Oslo"]]', true],
  ['[["Nom du client","Ville"],["Acme","Oslo"]]', true],
  ['[["客户","城市"],["Acme","Oslo"]]', true],
  ['[["Kunde","Acme"],["Stadt","Oslo"]]', false],
  ['[["Rent","pending"],["Fees","10"]]', false],
  ['[["2026-01","10"],["2026-02","20"]]', false],
  ['[["Ann","Oslo"],["Bob","Rome"]]', false],
  ['[["Rent","n/a"],["Fees","10"]]', false],
  ['[["Rent",""],["Fees","10"]]', false],
  ['[["Rent","2026-01-01"],["Fees","2026-01-02"]]', false],
  ['[["name","Acme"],["city","Oslo"]]', false],
  ['[["Rent",1],["Fees",2]]', false],
])("decides whether %s starts with a header row: %s", (text, expected) => {
  const json = scanJson(Buffer.from(text));
  expect(findTupleHeader(json, json.getElements(json.root), [])?.headerRow !== undefined).toBe(expected);
});
