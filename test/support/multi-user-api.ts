/** A small API with several users, for tests of access control. */
import { existsSync, readFileSync } from "node:fs";
import { buildQueryParameter, buildSpec, sendJson } from "./api.ts";
import { startProxy } from "./vitrine.ts";

const buildSchemaRef = (name) => ({ $ref: `#/components/schemas/${name}` });
const ID_PARAMETER = { name: "id", in: "path", required: true, schema: { type: "string" } };
const QUERY_PARAMETERS =
  "expand $expand $filter $select $apply include includeArchived includeClient starts_with q api_secret"
    .split(" ")
    .map((name) => buildQueryParameter(name));

export const MULTI_USER_API_SPEC = buildSpec(
  {
    "/invoices": { parameters: QUERY_PARAMETERS, schema: { type: "array", items: buildSchemaRef("Invoice") } },
    "/invoices/{id}": { parameters: [ID_PARAMETER, ...QUERY_PARAMETERS], schema: buildSchemaRef("Invoice") },
    "/invoices/{id}/lines": { parameters: [ID_PARAMETER], schema: { type: "array", items: { type: "object" } } },
    "/clients": { schema: { type: "array", items: buildSchemaRef("Client") } },
    "/clients/{id}": { parameters: [ID_PARAMETER], schema: buildSchemaRef("Client") },
    "/salaries": { schema: { type: "array", items: { type: "object", properties: { id: { type: "integer" } } } } },
  },
  {
    components: {
      schemas: {
        Invoice: { type: "object", properties: { id: { type: "integer" }, soldTo: buildSchemaRef("Client") } },
        Client: { type: "object", properties: { id: { type: "integer" }, name: { type: "string" } } },
      },
    },
  },
);

export const USERS_BY_TOKEN = {
  "ann-token": { id: "ann", organization: "acme", roles: ["controller"], scopes: "accounting payroll" },
  "ann-other-token": { id: "ann", organization: "acme", roles: ["controller"], scopes: "accounting" },
  "bob-token": { id: "bob", organization: "acme", roles: ["clerk"], scopes: "accounting" },
  "eve-token": { id: "eve", organization: "globex", roles: ["visitor"] },
  "stored-token": { id: "service", organization: "acme", roles: ["clerk"] },
};

export const IDENTITY_SETTINGS = { path: "/me" };
export const ROLES = { controller: ["*"], clerk: ["invoices.*"] };

/** Responds as the user of the request's token. Each record's `reader` field is that user's id. */
export function handleMultiUserRequest(request, response, usersByToken = USERS_BY_TOKEN) {
  const user = usersByToken[request.headers.authorization?.slice("Bearer ".length)];
  if (!user) return sendJson(response, { message: "Unknown token" }, 401);
  if (request.path === "/me") return user;
  const record = { id: 1, name: "Confidential Ltd", reader: user.id };
  const isListPath = /^\/\w+(\/\w+\/lines)?$/.test(request.path);
  return isListPath ? [record] : record;
}

export async function startMultiUserProxy(settings = {}, handleApiRequest = handleMultiUserRequest) {
  const vitrine = await startProxy(MULTI_USER_API_SPEC, handleApiRequest, settings);
  function createUserClient(token, headers) {
    const call = (toolName = "invoices.get", args = { id: "1" }) => vitrine.call(toolName, args, { token, headers });
    const listToolNames = async () =>
      (await vitrine.listTools({ token, headers })).map(({ name }) => name).filter((name) => !name.startsWith("sql."));
    return { call, listToolNames };
  }
  const getDataRequests = () => vitrine.api.requests.filter(({ path }) => path !== "/me");
  return {
    ...vitrine,
    createUserClient,
    getDataRequests,
    readAuditLog: () => readJsonLines(vitrine.settings.audit.path),
  };
}

export function startProxyWithRoles(settings, handleApiRequest) {
  return startMultiUserProxy({ identity: IDENTITY_SETTINGS, roles: ROLES, ...settings }, handleApiRequest);
}

export function readJsonLines(path) {
  return existsSync(path)
    ? readFileSync(path, "utf8")
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line))
    : [];
}
