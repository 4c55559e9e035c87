import { expect, test } from "vitest";
import { parseMetadataXml } from "../../../src/openapi/odata/xml.ts";

const XML = `\ufeff<?xml version="1.0"?>\r\n<!-- <Old/> -->
<e:Root xmlns="urn:a" xmlns:label="urn:b" sap:label = 'Net > "0" &amp; &#x17C;/>' Empty="">
  <?hint <No/> ?><Żółć
    Name="a"
  />
  <String> one &lt; <![CDATA[<two> &amp;]]><!-- no --> three </String >
</e:Root>\n`;

test("parses namespace prefixes, character references, CDATA, comments and processing instructions", () => {
  expect(parseMetadataXml(Buffer.from(XML), "metadata.xml")).toEqual({
    name: "Root",
    attributes: { label: 'Net > "0" & ż/>', Empty: "" },
    text: "",
    children: [
      { name: "Żółć", attributes: { Name: "a" }, text: "", children: [] },
      { name: "String", attributes: {}, text: "one < <two> &amp; three", children: [] },
    ],
  });
});

test("rejects a document that is truncated at any offset", () => {
  for (let length = XML.indexOf("<e:Root") + 1; length < XML.lastIndexOf(">"); length++) {
    expect(() => parseMetadataXml(Buffer.from(XML.slice(0, length)), "metadata.xml")).toThrow(
      expect.objectContaining({ code: "invalidSpec", message: expect.stringMatching(/^metadata\.xml .*\(line \d/) }),
    );
  }
});
