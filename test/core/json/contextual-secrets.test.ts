import { expect, test } from "vitest";
import { scanJson } from "../../../src/core/json/scanner.ts";
import { SecretFieldMatcher } from "../../../src/core/json/secret-fields.ts";
import { maskSecretsInText } from "../../../src/core/json/secret-text.ts";

const CARD = "4242424242424242";
const matcher = new SecretFieldMatcher();

function maskJson(text, secretMatcher = matcher) {
  const json = scanJson(Buffer.from(text), secretMatcher);
  return json.getMaskedJson(json.root);
}

// In every table, exactly the values between « and » must be masked.
test.each([
  `{"cardNumbers":«["${CARD}"]»,"paymentCard":«"${CARD}"»,"CardAcctNum":«"${CARD}"»,"card_number_full":«"${CARD}"»}`,
  `{"numeroCarte":«"${CARD}"»,"numero_tarjeta":«"${CARD}"»,"númeroCartão":«"${CARD}"»,"kaartnummer":«"${CARD}"»}`,
  `{"card":{"no":«"${CARD}"»,"cid":«"1234"»,"verification_value":«"123"»},"cv2":«"123"»,"cryptogramme":«"123"»}`,
  `{"creditCard":100000000000,"idCardNumber":"110101199003071234","no":"${CARD}","total":5,"cid":"1234"}`,
  `{"Kennwort":«"a"»,"senha":«"a"»,"contraseña":«"a"»,"hasło":«"a"»,"wachtwoord":«"a"»,"resenha":"a"}`,
  `{"smtp_pass":«"a"»,"jwt":«"a"»,"privateKeyPem":«"a"»,"connectionString":«"a"»,"bypass":"a"}`,
  `{"scrollToken":"a","startToken":"a","pricePerToken":0.02,"developerToken":«"a"»}`,
  `{"rawHeaders":«["Host","a","Authorization","Bearer abc"]»,"header":{"authorization":"Approved by Ann"}}`,
  `[{"type":"authorization","value":"EUR 12.00"},{"type":"token","value":{"amount":12}},{"name":"Auth","value":"(1.00)"}]`,
  `{"pan":«"${CARD}"»,"cvc":«"123"»,"CVV2":«456»,"cvc_check":"pass"}`,
  `{"cardNumber":«${CARD}»,"card_no":«"4242 4242 4242 4241"»,"cc_num":«"${CARD}"»,"masked_pan":"4242********4242"}`,
  `{"card_security_code":«"123"»,"cardVerificationValue":«"123"»,"card_pin":«"1234"»}`,
  `{"object":"issuing.card","number":«"${CARD}"»,"last4":"4242"}`,
  `{"number":«"3782-822463-10005"»,"exp_month":1,"security_code":«"1234"»,"pin":«"0000"»}`,
  `{"cards":[{"tags":["a"],"id":1},{"number":«"${CARD}"»}],"card":{"number":«"${CARD}"»}}`,
  `{"p\\u0061n":«"${CARD}"»}`,
  `{"number":"${CARD}","iban":"DE89370400440532013000","account_number":"${CARD}"}`,
  `{"number":"${CARD}","total":5,"expiry_date":"2026-01-01","card":{"last4":"4242"}}`,
  `{"pan":"ABCDE1234F","span":"${CARD}","security_code":"7203","pin":"560001","CardCode":"100"}`,
  `{"headers":{"Authorization":«"abc"»,"Cookie":«["a=b"]»,"Accept":"text/csv"}}`,
  `{"authorization":«"Bearer abc"»,"Proxy-Authorization":«"abc"»,"auth_header":«"abc"»}`,
  `{"authorization":"iauth_1","authorization_code":"123456","x":{"authorization":{"amount":5}}}`,
  `{"headers":«["Accept: */*","Authorization: abc"]»,"request_headers":"Accept: */*"}`,
  `[{"name":"api_key","value":«"abc"»},{"Value":«"abc"»,"Key":"Client Secret"},{"name":"city","value":"Oslo"}]`,
  `[{"meta_key":"_password","meta_value":«{"a":1}»},{"name":"Authorization","values":«["abc"]»},{"key":"token","value":null}]`,
  `[{"name":"Basic Attention Token","value":12.5},{"name":"token","market_value":"7"}]`,
  `[["Authorization",«"Bearer a1"»],["Accept","text/csv"],["x-api-key",«"abc"»]]`,
  `[["who","api_key","remark"],["Ann",«"abc"»,"x"],["Bo",null,"y","extra"]]`,
  `{"report":{"rows":[["Keys"],[],["api_key","name"],[«"abc"»,"Ann"]]}}`,
  `{"series":[{"values":[[1,«"abc"»]],"columns":["id","password"]}]}`,
  `[["2026-01-01","Victoria's Secret","10"],["2026-01-02","Acme","20"]]`,
  `{"card":{"details":{"number":«"${CARD}"»,"code":«"123"»},"issuer":{"code":"5411"}},"details":{"number":"${CARD}"}}`,
  `{"card":{"pan":{"value":«"${CARD}"»},"limit":{"value":"${CARD}"}},"cardNumber":{"raw":«${CARD}»}}`,
  `{"cards":[{"code":«"123"»},{"code":"visa"}],"account":{"code":"400"},"rateCard":{"code":"400"}}`,
  `{"card_details":{"data":{"code":«1234»}},"company":{"code":"1000","value":"${CARD}"}}`,
  `[{"number":«"${CARD}"»,"expiry":"01/30","code":«"123"»},{"card_number":«"${CARD}"»,"code":"4000"}]`,
  `[{"cardNumber":"XXXX1111","cardCode":«"123"»},{"creditCard":{"cardCode":«"1234"»}}]`,
  `{"CardCode":"1001","CardName":"Acme","CardType":"cCustomer","CreditCardNum":«"${CARD}"»,"CreditCardCode":100}`,
  `{"cards":[{"CardCode":"1001","CardName":"Acme"}],"value":[{"CardCode":"100","NumAtCard":"7"}]}`,
  `[{"pan_code":«"${CARD}"»},{"pan_code":"ABCDE1234F"},{"company_code":"${CARD}"}]`,
  `[{"track2":«";${CARD}=30011010000?"»},{"track_1":«"%B${CARD}^DOE/ANN^3001"»},{"trackData":«"${CARD}D3001"»},{"track2":"Intro"}]`,
  `[{"cvv":"M"},{"cvc":"not_provided"},{"cvv":«"12"»},{"password":«"M"»},{"name":"cvv","value":"N"}]`,
  `[["user","Password","2025"],["Ann",«"abc"»,"7"]]`,
  `[["region","password","2025"],["North",«"abc"»,"7"]]`,
  `[["id","API Key","2025"],["1",«"abc"»,"7"]]`,
  `[["2026-01-01","1Password","Token","Reset password"],["2026-01-02","Acme","Share","Fee"]]`,
  `{"token":«"{\\"cvc\\":1}"»,"a\\\\":1,"{\\"cvc\\":1}":2}`,
])("masks %s", (template) => {
  expect(maskJson(template.replace(/[«»]/g, ""))).toBe(template.replace(/«.*?»/g, '"[masked]"'));
});

test.each([
  `{"card":{"number":"«${CARD}»"},"total":9007199254740993}`,
  `[{"headers":{"Authorization":"«Bearer abc»"}},{"log":"sent Authorization: «Bearer abc»"}]`,
  `{"note":"paid by card «${CARD}»","path":"C:\\\\"}`,
  `POST /charges {"password": "«abc»", "amount": 1`,
  `{ "number": "${CARD}", "checks": { "cvv": "M" } }`,
])("masks inside a string that contains the JSON text %s", (template) => {
  const embedText = (text) => JSON.stringify([{ payload: text }, JSON.stringify({ body: text })]);
  expect(maskJson(embedText(template.replace(/[«»]/g, "")))).toBe(embedText(template.replace(/«.*?»/g, "[masked]")));
});

test.each(['[["a"]"b', '{"name":"a","value":1"b'])("rejects the malformed candidate %s", (text) => {
  expect(() => maskJson(text)).toThrow(SyntaxError);
});

test("tools.unmask and tools.mask apply to card numbers and pairs", () => {
  const text = `{"pan":"${CARD}","name":"tax_id","value":"1"}`;
  expect(maskJson(text, new SecretFieldMatcher(["taxId"], ["pan"]))).toBe(text.replace('"1"', '"[masked]"'));
});

test.each([
  `Card «4242 4242 4242 4242» was declined for invoice 2026000000000006`,
  `Invoice ${CARD} was not found`,
  "Rejected header Authorization: «Bearer abc», cvc: «123»",
  "Invalid token: Token has expired",
  `SELECT 1 FROM a, b WHERE a.token = b.token AND password = '«it''s»' AND pan = «${CARD}»`,
  "apiKey eq '«abc»' and name eq 'x'",
])("masks the text %s", (template) => {
  expect(maskSecretsInText(template.replace(/[«»]/g, ""), matcher)).toBe(template.replace(/«.*?»/g, "[masked]"));
});
