import { onTestFinished } from "vitest";
import { buildQueryParameter, buildSpec, sendJson } from "./api.ts";
import { startModelServer } from "./model-server.ts";
import { startProxy } from "./vitrine.ts";

export const CONTROLLER_TOKEN = "caller-token-0123456789";
export const CLERK_TOKEN = "clerk-token-0123456789";
/** Both numbers would lose digits as doubles. */
export const INVOICE_JSON = '{"id":9007199254740993,"total":12345678901234567.89}';

const ROLES_BY_AUTHORIZATION = { [`Bearer ${CONTROLLER_TOKEN}`]: "controller", [`Bearer ${CLERK_TOKEN}`]: "clerk" };

const ID_PARAMETER = { name: "id", in: "path", required: true, schema: { type: "integer" } };
const LIST_OPERATION = { schema: { type: "array", items: { type: "object" } } };
export const CHAT_API_SPEC = buildSpec({
  "/invoices": { ...LIST_OPERATION, parameters: [buildQueryParameter("min", "number")] },
  "/invoices/{id}": { parameters: [ID_PARAMETER], schema: { type: "object" } },
  "/salaries": LIST_OPERATION,
});

/** Starts a model server that follows `script`, and closes it when the test ends. */
export async function startTestModel(provider, script) {
  const model = await startModelServer(provider, script);
  onTestFinished(model.close);
  return model;
}

/** Responds with `INVOICE_JSON`, as a record or as a list. The invoice 404 does not exist. */
function handleDefaultApiRequest(request, response) {
  if (request.path === "/invoices/404") return sendJson(response, { message: "No such invoice." }, 404);
  const isRecordPath = /\d$/.test(request.path);
  return isRecordPath ? INVOICE_JSON : `[${INVOICE_JSON}]`;
}

/**
 * Starts a model server that follows `script`, an API that accepts the two tokens above, and Vitrine between them.
 * `handleApiRequest` serves every authenticated API request except /me. `chat` is merged into the model's settings,
 * and the remaining options are Vitrine's settings.
 */
export async function startChat(provider, script, options = {}) {
  const { spec = CHAT_API_SPEC, handleApiRequest = handleDefaultApiRequest, chat, ...settings } = options;
  const model = await startTestModel(provider, script);
  const handleRequest = (request, response) => {
    const role = ROLES_BY_AUTHORIZATION[request.headers.authorization];
    if (!role) return sendJson(response, { message: "Unknown token." }, 401);
    return request.path === "/me" ? { id: role, roles: [role] } : handleApiRequest(request, response);
  };
  const vitrine = await startProxy(spec, handleRequest, {
    identity: { path: "/me", subject: "id", roles: "roles" },
    chat: { ...model.settings, ...chat },
    ...settings,
  });

  const postChat = (body, { token = CONTROLLER_TOKEN, headers, signal } = {}) =>
    fetch(`${vitrine.url}/api/chat`, {
      method: "POST",
      headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }), ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body),
      signal,
    });

  /** Posts `conversation`, which is one question or an array of messages, with `"stream": false`. */
  async function requestCompletion(conversation = "How much?", requestOptions = {}) {
    const messages = typeof conversation === "string" ? [{ role: "user", content: conversation }] : conversation;
    const response = await postChat({ stream: false, messages }, requestOptions);
    const body = await response.json();
    return { status: response.status, headers: response.headers, body, ...body, error: body.error?.message };
  }

  const getDataRequests = () => vitrine.api.requests.filter(({ path }) => path !== "/me");
  return { ...vitrine, model, postChat, requestCompletion, getDataRequests };
}
