import { expect, test } from "vitest";
import { validateSettings } from "../../src/settings/schema-validation.ts";

const CLIENT_CREDENTIALS = { tokenUrl: "https://login.example", clientId: "a", clientSecret: "b" };

test.each([
  [{ upstream: { auth: { clientCredentials: { ...CLIENT_CREDENTIALS, scopes: "read" } } } }, 'Did you mean "scope"?'],
  [{ upstream: { auth: { apiKey: "k" } } }, "Its keys are: bearer, basic, headers"],
  [{ upstream: { auth: { basic: "a:b" } } }, "Its keys are: username, password."],
  [{ upstream: { auth: { basic: { user: "a", pass: "b" } } } }, "Its keys are: username, password."],
  [{ profiles: { acme: { auth: { bearer: "k" } } } }, 'Did you mean "profiles.acme.upstream.auth"?'],
  [{ port: 1 }, 'Did you mean "server.port"?'],
])("the error for %j suggests the valid keys", (settings, hint) => {
  expect(() => validateSettings(settings, "vitrine.yaml")).toThrow(
    expect.objectContaining({ code: "settingsSchemaViolation", message: expect.stringContaining(hint) }),
  );
});
