import { expect, test } from "vitest";
import { isObject } from "../../src/core/json/lossless.ts";
import { parseSecuritySchemes } from "../../src/openapi/security-scheme.ts";

test.each([
  ['Token-based authentication with required prefix "Token"', "Token"],
  ['API tokens must be prepended with "token" followed by a space.', "token"],
  ["Send `Authorization: Api-Key <key>`.", "Api-Key"],
  ["Authorization: SSWS 00QCjAl4MlV", "SSWS"],
  ["Enter the key with the `JWT` prefix", "JWT"],
  ["Format: Zoho-oauthtoken {token}", "Zoho-oauthtoken"],
  ["Authorization: Token token=<key>", "Token token="],
  ["Token YOUR_KEY", "Token"],
  ["JWT Authorization header using the Bearer scheme.", "Bearer"],
  ['Use "Token <key>" or "Bearer <jwt>".', "Bearer"],
  ["The API token, without the Bearer prefix.", undefined],
  ["Your API token. See <a href='/keys'>the keys page</a>.", undefined],
  ["Authorization: <key>", undefined],
  ['Keys start with "sk_live".', undefined],
  ["Enter <key>", undefined],
])("finds the token prefix in the description %j", (description, expectedPrefix) => {
  const securityDefinitions = { key: { type: "apiKey", in: "header", name: "Authorization", description } };
  const { tokenLocation, tokenPrefix } = parseSecuritySchemes({ securityDefinitions }, [], (node) =>
    isObject(node) ? node : undefined,
  );
  expect(tokenLocation ? tokenPrefix : "Bearer").toBe(expectedPrefix);
});
