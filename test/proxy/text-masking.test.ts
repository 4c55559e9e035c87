import { expect, test } from "vitest";
import { SecretFieldMatcher } from "../../src/core/json/secret-fields.ts";
import { maskFileBody, maskTextBody } from "../../src/proxy/response/text-masking.ts";

const matcher = new SecretFieldMatcher();

// Exactly the values between « and » must be masked.
test.each([
  ["text/csv", 'id,api_key,note\r\n1,«"a,\nb"»,"x ""y"", z"\r\n2,,\r\n'],
  ["text/csv", "Export, March\r\rName;API Key;Amount\rAnn;«abc»;1,50"],
  ["text/csv", "password\n«abc»\n"],
  ["text/csv", "region,password,2024,2025\nNorth,«abc»,1,2"],
  ["text/csv", "card_number,card_code,cvv\nXXXX1111,«123»,M"],
  ["text/csv", "id, Card Number, CVV\n1,« 4242424242424242»,« 123»"],
  ["text/csv", "number,exp_month\n«4242424242424242»,1"],
  ["text/csv", '"number","iban","total"\n"4242424242424242","DE89370400440532013000","5"'],
  ["text/csv", "id,name,value\n1,smtp_password,«abc»\n2,city,Oslo"],
  ["text/csv", "a,b,c\n1,2,3\n\nid,token,c\n1,«abc»,3"],
  ["text/csv", "id,method,payee\n1,token,Victoria's Secret\n2,card,Acme"],
  ["text/tab-separated-values", "id\tsecret\n1\t«a,b»"],
  ["text/plain", "id|token\n1|«abc»"],
  ["text/plain", "Reset your password\nOpen the link."],
  ["application/x-ndjson", '{"id": 1}\n{"token":"«abc»"}\n'],
  ["text/csv", "id,card_number\n1,«'4242424242424242»"],
  ["text/plain", "host=a\napi_key=«abc»\nAuthorization: «Bearer abc»"],
  ["application/x-www-form-urlencoded", "a=1&access_token=«abc»&b=2"],
  ["application/yaml", "user: ann\npassword: «abc»"],
  ["application/xml", '<?xml version="1.0"?><u><d:Password>«a&amp;b»</d:Password><Token/><name>token</name></u>'],
  ["text/xml", `<u id="1" api_key="«a>b»" x:secret = '«c»' xmlns:token="urn:a"/>`],
  ["text/xml", "<u><secret>«<![CDATA[a<b>c]]>»</secret><total>5</total></u>"],
  ["text/xml", "<u><credentials>«<user>a</user><password>b</password>»</credentials><hasToken>true</hasToken></u>"],
  ["text/xml", "<Card><Number>«4242424242424242»</Number><CVV>«123»</CVV></Card>"],
  ["text/xml", "<Invoice><Number>4242424242424242</Number><IBAN>DE89370400440532013000</IBAN></Invoice>"],
  ["text/xml", "<a><cbc:PrimaryAccountNumberID>«4242424242424242»</cbc:PrimaryAccountNumberID></a>"],
  ["text/xml", '<s><add key="smtp_password" value="«a»"/><p name="api_key">«b»</p><p name="city">Oslo</p></s>'],
  ["text/xml", "<Headers><Authorization>«abc»</Authorization><h><name>token</name><value>«abc»</value></h></Headers>"],
  ["text/xml", "<u><!-- <password> --><total>5</total></u>"],
  ["text/plain", "<u><password>«truncated»"],
  ["text/xml", '<u a="1" password="«truncated»'],
])("masks %s: %j", (mediaType, template) => {
  expect(maskTextBody(template.replace(/[«»]/g, ""), mediaType, matcher)).toBe(template.replace(/«.*?»/gs, "[masked]"));
});

test("rejects CSV whose columns cannot be determined", () => {
  expect(() => maskTextBody('id,token\n1,"abc', "text/csv", matcher)).toThrow(
    expect.objectContaining({ code: "malformedResponse" }),
  );
});

test("masks a UTF-16 export", () => {
  const bytes = Buffer.from("\ufeffid\tpassword\n1\tabc", "utf16le");
  const maskedBytes = maskFileBody(bytes, "application/vnd.ms-excel", matcher);
  expect(maskedBytes.toString("utf16le")).toBe("\ufeffid\tpassword\n1\t[masked]");
});

test("masks CSV that is sent as an Excel file, and keeps its encoding", () => {
  const maskedBytes = maskFileBody(Buffer.from("name;token\nCafé;abc", "latin1"), "application/vnd.ms-excel", matcher);
  expect(maskedBytes.toString("latin1")).toBe("name;token\nCafé;[masked]");
});
