import { describe, expect, test } from "vitest";
import { readCsv } from "../../../src/core/formats/csv-reader.ts";
import { SecretFieldMatcher } from "../../../src/core/json/secret-fields.ts";
import { buildCsvTable } from "../../../src/sql/cells/csv-table.ts";
import { summarizeCellTable } from "../../support/workbook.ts";

function readTable(text, settings = {}, mask = []) {
  const options = { label: "t.csv", settingPath: "t", settings, secretMatcher: new SecretFieldMatcher(mask) };
  return summarizeCellTable(buildCsvTable(text, options));
}

/** Reads `cells` as the second column, called `name`. Returns its values, or else its rejection. */
function readColumn(name, cells, settings) {
  const table = readTable(`text;${name}\n${cells.map((cell) => `x;${cell}\n`).join("")}`, settings);
  return table.rejections[name] ?? table.rows.map((row) => row[1]);
}

describe("numbers", () => {
  test.each([
    ["amount", ["1.234,56", "-0,50", "12"], ["1234.56", "-0.50", "12"]],
    ["amount", ["1,234.56", "(7.00)", "8.00-", "\u22129.00"], ["1234.56", "-7.00", "-8.00", "-9.00"]],
    ["amount", ["1\u00a0234,56", "1\u202f000", "+5,-"], ["1234.56", "1000", "5"]],
    ["amount", ["1'234.50", "1’000", "12,34,567.00"], ["1234.50", "1000", "1234567.00"]],
    ["amount", ["1.234", "1.234.567"], ["1234", "1234567"]],
    ["amount", ["1.234", "0.125"], ["1.234", "0.125"]],
    ["amount", ["-$1,200.00", "($5.00)", "$(6.00)", "$ -"], ["-1200.00", "-5.00", "-6.00", "0"]],
    ["amount", ["12,00 zł", "PLN 3,00", "000012,50"], ["12.00", "3.00", "12.50"]],
    ["Umsatz", ["12,00 S", "3,00 H"], ["-12.00", "3.00"]],
    ["amount", ["12.00", "3.00 CR"], ["12.00", "-3.00"]],
    ["amount", ["12345678901234567.89", "1.5E+3", "-", "n/a"], ["12345678901234567.89", "1500", null, null]],
    ["share", ["7,5 %", "100%"], ["0.075", "1.00"]],
    ["VAT %", ["19%", "7"], ["19", "7"]],
  ])("%s: %j", (name, cells, expected) => {
    expect(readColumn(name, cells)).toEqual(expected.map((value) => value && { number: value }));
  });

  test.each([
    ["Konto", ["0012", '="0013"', "'0014", "4000"], ["0012", "0013", "0014", "4000"]],
    ["account", ["1.200", "4000"], ["1.200", "4000"]],
    ["Beleg", ["17", "18", "A-19"], ["17", "18", "A-19"]],
    ["Telefon", ["+48123456789"], ["+48123456789"]],
    ["Sort Code", ["20-11-12", "10-10-10"], ["20-11-12", "10-10-10"]],
  ])("the codes in %s stay text", (name, cells, expected) => {
    expect(readColumn(name, cells)).toEqual(expected);
  });

  test.each([
    [["5", "1.234", "12.500"], /^t\.csv, row 3, column "amount": "1.234" is 1.234 .* 1234 .*t\.decimalSeparator/],
    [["1,234"], /row 2.* 1234 with a decimal point and 1.234 with/],
    [["1.50", "2,50"], /row 3.*"2,50" cannot be read/],
    [["1.50", "2.50", "#REF!"], /row 4.*"#REF!" is not a number/],
    [["1.00 DR", "2.00 CR", "3.00"], /row 4.*no debit or credit mark/],
  ])("rejects %j", (cells, expected) => {
    expect(readColumn("amount", cells)).toMatch(expected);
  });

  test("a setting or another column settles the separator, except for a rate", () => {
    expect(readColumn("amount", ["1.234"], { decimalSeparator: "," })).toEqual([{ number: "1234" }]);
    const columnSettings = { decimalSeparator: ",", columns: { Amount: { decimalSeparator: "." } } };
    expect(readColumn("amount", ["1.234"], columnSettings)).toEqual([{ number: "1.234" }]);
    const { rows, rejections } = readTable("quantity;price;rate\n1.200;3,50;1.085\n");
    expect(rows).toEqual([[{ number: "1200" }, { number: "3.50" }, null]]);
    expect(rejections.rate).toContain("t.columns.rate.decimalSeparator");
  });
});

describe("dates", () => {
  test.each([
    [["31.01.26", "02.02.26"], {}],
    [["1/31/2026", "2/2/2026"], {}],
    [["31 janv. 2026", "2 lutego 2026"], {}],
    [["Jan 31, 2026", "02-FEB-26"], {}],
    [["20260131", "20260202"], {}],
    [["46053", "46055"], {}],
    [["26/01/31", "26/02/02"], { dateOrder: "YMD" }],
  ])("%j", (cells, settings) => {
    expect(readColumn("date", cells, settings)).toEqual(["2026-01-31", "2026-02-02"]);
  });

  test("rejects dates that prove no order, or two", () => {
    expect(readColumn("date", ["01/01/2026", "03/04/2026"])).toMatch(
      /row 3.*"03\/04\/2026" is ambiguous.*t\.dateOrder/,
    );
    expect(readColumn("date", ["13/01/2026", "01/13/2026"])).toMatch(/is ambiguous/);
    expect(readColumn("date", ["13/01/2026", "14/01/2026", "31/02/2026"])).toMatch(/row 4.*is not a date/);
  });

  test.each([
    "date,due\n03/04/2026,30/04/2026\n",
    "Period 01/04/2026 - 30/04/2026\ndate,text\n03/04/2026,x\n",
    "date (DD/MM/YYYY),text\n03/04/2026,x\n",
    "Datum;Betrag\n03.04.2026;1,50\n",
  ])("the rest of the document proves the order: %j", (text) => {
    expect(readTable(text).rows[0][0]).toBe("2026-04-03");
  });
});

describe("bank statements", () => {
  test.each([
    [
      "a German preamble with balances",
      '"Kontonummer:";"DE02 1203";\n"Von:";"01.01.2026";\n"Kontostand vom 31.01.2026:";"1.435,01 EUR";\n\n"Buchungstag";"Empfänger";"Betrag (EUR)";\n"02.01.2026";"Acme";"1.500,00";\n"13.01.2026";"Total";"-64,99";\n',
    ],
    [
      "a Polish preamble with a table of its own, and a closing balance",
      "mBank S.A.;\n#Podsumowanie;#Liczba;#Wartość\nUznania;1;1 500,00 PLN\n\n#Saldo początkowe;0,00 PLN;\n\n#Data;#Opis;#Kwota;#Saldo;\n2026-01-02;Acme;1 500,00;1 500,00;\n2026-01-13;Total;-64,99;1 435,01;\n\n;;#Saldo końcowe;1 435,01 PLN;\n\nNiniejszy dokument sporządzono na podstawie ustawy.\n",
    ],
    [
      "a US summary, and a beginning balance without an amount",
      'Description,,Summary Amt.\nBeginning balance as of 01/01/2026,,"10.00"\nTotal credits,,"1,500.00"\n\nDate,Description,Amount,Running Bal.\n01/01/2026,Beginning balance as of 01/01/2026,,"10.00"\n01/02/2026,Acme,"1,500.00","1,510.00"\n01/13/2026,Total,-64.99,"1,445.01"\n',
    ],
    [
      "dated balances in a column of their own",
      "Date,Text,Amount,Balance\n2026-01-01,Opening Balance,,10.00\n2026-01-02,Acme,1500.00,1510.00\n2026-01-13,Total,-64.99,1445.01\n2026-01-31,Closing Balance,,1445.01\n",
    ],
    [
      "dated balances in the amount column",
      "Date,Text,Amount\n01 Jan 2026,Opening balance,£10.00\n02 Jan 2026,Acme,£1500.00\n13 Jan 2026,Total,-£64.99\n31 Jan 2026,Closing balance,£1445.01\n",
    ],
    [
      "sep=, units, a repeated header, a total and a footer",
      "sep=|\nDate|Libellé|Montant\n||EUR\n02/01/2026|Acme|1 500,00\nDate|Libellé|Montant\n13/01/2026|Total|64,99-\nTotal des opérations||1 435,01\nFin du relevé\n",
    ],
    ["an unlabelled total", 'date, text, amount\r2026-01-02, "Acme", 1500.00\r2026-01-13, Total, -64.99\r,,1435.01'],
    [
      "a French line of account data",
      '="0234500012";01/01/2026;31/01/2026;2;1435,01 EUR\n\nDate;Libellé;Montant\n02/01/2026;Acme;1500,00\n13/01/2026;Total;-64,99\n',
    ],
    [
      "a dated opening balance without a closing one",
      "Date,Text,Amount\n2026-01-01,Opening balance as of 1 Jan 2026,10.00\n2026-01-02,Acme,1500.00\n2026-01-13,Total,-64.99\n",
    ],
    [
      "both balances below the transactions, with marks in a column of their own",
      "Tag;Text;Umsatz;S/H\n02.01.2026;Acme;1500,00;H\n13.01.2026;Total;-64,99;H\n\n31.01.2026;Endsaldo;1425,01;H\n01.01.2026;Anfangssaldo;10,00;S\n",
    ],
    [
      "balances around the transactions, with marks in a column of their own",
      "Tag;Text;Umsatz;S/H\n01.01.2026;Anfangssaldo;10,00;S\n02.01.2026;Acme;1500,00;H\n13.01.2026;Total;-64,99;H\n31.01.2026;Endsaldo;1425,01;H\n",
    ],
    ["no header", '"01/02/2026","Acme","1500.00"\n"01/13/2026","Total","-64.99"\n'],
  ])("%s", (_, text) => {
    const { rows, rejections } = readTable(text);
    expect(rejections).toEqual({});
    expect(rows.map((row) => row.slice(0, 3))).toEqual([
      ["2026-01-02", "Acme", { number: "1500.00" }],
      ["2026-01-13", "Total", { number: "-64.99" }],
    ]);
  });
});

describe("totals", () => {
  const readLabels = (text, settings) => readTable(text, settings).rows.map(([label]) => label);

  test("omits proven subtotals and totals, and describes them", () => {
    const text = "item,amount\nAds,10\nFairs,20\nTotal Marketing,30\nCloud,7\nIT Total,7\nGrand Total,37\n";
    expect(readLabels(text)).toEqual(["Ads", "Fairs", "Cloud"]);
    expect(readTable(text).skippedRows.at(-1)).toBe('row 7 (total): "Grand Total | 37"');
    const profitText = "item,amount\nSales,1000\nGoods,400\nGross profit,600\nRent,100\nNet profit (loss),500\n";
    expect(readLabels(profitText)).toEqual(["Sales", "Goods", "Rent"]);
    expect(readLabels("item,amount\nTotal,30\nAds,10\nFairs,20\n")).toEqual(["Ads", "Fairs"]);
    expect(readLabels("item,amount\nA,0.33\nB,0.33\nC,0.33\nD,99\nSumme,100.00\n")).toHaveLength(4);
  });

  test.each([
    "item,amount\nA,10\nB,20\nC,30\n",
    "supplier,amount\nShell,10\nTotal,25\nTotal Energies,20\n",
    "date,text,amount\n2026-01-01,Opening balance,10\n2026-01-02,Rent,5\n2026-01-03,Opening balance,-10\n",
    "date,text,amount\n2026-01-01,Fuel,10\n2026-01-02,Rent,5\n2026-01-03,Total,99\n",
    "code,name\n1000,Cash\n2000,Bank\n3000,Total\n",
    "date,text,litres,amount\n2026-01-01,Shell,10,15\n2026-01-02,Esso,10,16\n2026-01-03,Total,20,33\n",
    "date,text,amount\n2026-01-01,Rent,5\n2026-01-02,Fuel,7\n2026-01-03,Balance of invoice 7,9\n",
    "name,amount\nAnn,10\nBob,20\nMary Ann Lee,\n",
  ])("keeps every row of %j", (text) => {
    expect(readLabels(text)).toHaveLength(3);
  });

  test("rejects a total that the rows do not prove, until a setting decides", () => {
    const text = "item,amount\nA,10\nB,20\nTotal,35\n";
    expect(() => readTable(text)).toThrow(/t\.csv, row 4 .*t\.skipRows.*t\.keepRows/);
    expect(readLabels(text, { skipRows: ["tot*"] })).toEqual(["A", "B"]);
    expect(readLabels(text, { keepRows: [4] })).toEqual(["A", "B", "Total"]);
  });

  test.each([
    ["id,name,amount\n1,A,5\n2,B,7\nTotal X,,13\n3,C,2\n4,D,1\nTotal Y,,9\n", ["Total X", "Total Y"], 4],
    ["date,text,amount\n2026-01-01,Previous balance payment,9\n2026-01-02,A,5\n", ["Previous balance payment"], 1],
    ["id,name,amount\n1,A,5\n2,Total,7\n3,B,2\nTotal,,15\n", [5], 3],
    ["item,amount\nRent,1000\nWages,400\nTotal costs,1500\n", ["Total costs"], 2],
    ["item,amount\nRent,1000\nWages,400\nTotal,1400\nAverage,700\n", ["Average"], 2],
  ])("one edit, copied from the rejection, makes %j readable", (text, skipRows, rowCount) => {
    expect(() => readTable(text)).toThrow(`set t.skipRows to ${JSON.stringify(skipRows)}`);
    expect(readLabels(text, { skipRows })).toHaveLength(rowCount);
  });
});

describe("layout", () => {
  test.each([
    ["a,,a,A\nx,1,2,3\n", ["a", "column2", "a_2", "A_3"]],
    ["Budget\nAccount,2025,2026\nRent,2000,2000\nFuel,10,20\n", ["Account", "2025", "2026"]],
    [
      ",Jan,,Feb,\nAccount,Plan,Actual,Plan,Actual\nRent,1,2,3,4\n",
      ["Account", "Jan Plan", "Jan Actual", "Feb Plan", "Feb Actual"],
    ],
    ["Account,1234\n\nName,Amount\nRent,1.50\nFuel,2.50\n", ["Name", "Amount"]],
    [",amount\nRent,2000\nFuel,10\n", ["column1", "amount"]],
    ["name,amount\nAnn,unknown\nBob,1.50\nEve,2.50\n", ["name", "amount"]],
    ["Period,2026-01-01,2026-01-31\ndate,text,amount\n2026-01-01,A,5\n2026-01-02,B,7\n", ["date", "text", "amount"]],
    ["Mapping\nfrom,to\nRent,Premises\n", ["from", "to"]],
    ["Betrag\n1,50\n2,50\n", ["Betrag"]],
    ["Smith, Jones & Co\nMay, 2026\ntext;amount\nx;1,50\n", ["text", "amount"]],
    ["date,amount\n", ["date", "amount"]],
    ["2026-01-01,Rent,1.50\n", ["column1", "column2", "column3"]],
  ])("names the columns of %j", (text, expected) => {
    expect(readTable(text).names).toEqual(expected);
  });

  test.each([
    ["name,amount\nA,1\nB,1,234.50\n", /row 3 has 3 cells/],
    ["name,amount,note\nA,1,\nB,2,\nC,1,234.50,\n", /row 4 has 4 cells/],
    ['name,amount\n"5 inch,1\n"B",2\nC,3\n', /row 2 has a quote/],
    ['name,amount\nA,1\n"B,2\n', /never closed/],
    ["date,amount\n2026-01-01,5\n2026-01-02,7\n\nAccount,Balance\nMain,99\n", /row 5 .*second table/],
    ["id,name,amount\n1,A,5\n2,B,7\nTotal,,12\n3,C,2\n4,D,1\nNet income,,10\n", /row 7 .*looks like a total/],
    ["name,amount,currency\nA,1,EUR\nB,2", /row 3 .*may be incomplete/],
  ])("rejects %j", (text, expected) => {
    expect(() => readTable(text)).toThrow(expected);
  });

  test("headerRow overrides the detection", () => {
    expect(readTable("a,b\nc,d\ne,f\n", { headerRow: 2 }).rows).toEqual([["e", "f"]]);
    expect(readTable("a,b\nc,d\n", { headerRow: 0 }).rows).toHaveLength(2);
  });

  test("reads every record of a long document below a title", () => {
    const rows = Array.from({ length: 250 }, (_, index) => [`ż${index}`, "a\r\nb"]);
    const text = `\ufeffTitle\r\n${rows.map(([id, note]) => `${id},"${note}"\r\n`).join("")}`;
    expect(readCsv(text).rows).toEqual([["Title"], ...rows]);
  });

  test("text after a closing quote, spaces around quotes and mixed line ends do not merge records", () => {
    expect(readCsv('a;b\r\n"Acme" Ltd;1\n "x;""y""" ;"2"\r5" disk;"3" ').rows).toEqual([
      ["a", "b"],
      ['"Acme" Ltd', "1"],
      ['x;"y"', "2"],
      ['5" disk', "3"],
    ]);
  });

  test("masks secret columns, and secrets in the rows that it describes", () => {
    const table = readTable("IBAN:,DE0212\nPassword: hunter2\n\nuser,api_key,iban,amount\nann,k-123,DE99,1.50\n", {}, [
      "iban",
    ]);
    expect(table.rows).toEqual([["ann", "[masked]", "[masked]", { number: "1.50" }]]);
    expect(table.skippedRows).toHaveLength(2);
    expect(table.skippedRows.join()).not.toMatch(/DE02|hunter2/);
  });
});
