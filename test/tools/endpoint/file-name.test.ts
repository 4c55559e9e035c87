import { expect, test } from "vitest";
import { getResponseFileName } from "../../../src/tools/endpoint/file-name.ts";

test.each([
  ["", "/invoices/7/pdf", "invoices-7"],
  ["", "/files/Faktura%20nr%205%20%C5%BC.pdf/content", "Faktura nr 5 ż.pdf"],
  ["attachment; filename=a.pdf; filename*=UTF-8''%C5%BC%20100%.pdf", "/x", "ż 100%.pdf"],
  [`attachment; filename="${Buffer.from("ż; 1").toString("latin1")}.pdf"`, "/x", "ż; 1.pdf"],
  ["inline; filename=café.csv ; size=3", "/x", "café.csv"],
])("names the file with Content-Disposition %j at %s", (contentDisposition, path, expectedName) => {
  expect(getResponseFileName(contentDisposition, path)).toBe(expectedName);
});
