import { join } from "node:path";
import { request } from "undici";
import { onTestFinished } from "vitest";
import { startServer } from "../../src/server.ts";
import { resolveSettings } from "../../src/settings/settings.ts";
import { startApi } from "./api.ts";
import { collectErrorCodes, getErrorCode } from "./error-codes.ts";
import { createTempDirectory } from "./files.ts";
import { shareSqlWorkers } from "./shared-sql-workers.ts";

/** Starts Vitrine on a loopback port for one test, with the keys of a settings file. `spec` may be the document itself. */
export async function startVitrine({ spec, ...settingsFile }, resolveOptions = {}) {
  const baseDirectory = createTempDirectory(typeof spec === "object" ? { "openapi.json": spec } : {});
  const settings = resolveSettings(
    {
      logLevel: "error",
      ...settingsFile,
      spec: typeof spec === "object" ? "openapi.json" : spec,
      // Tables are written only to a store that the test names, because no other server could read them.
      sql: { store: (settingsFile.store ?? resolveOptions.stateDir) ? "disk" : "memory", ...settingsFile.sql },
      server: { port: 0, ...settingsFile.server },
      limits: { callsPerMinute: 1_000_000, ...settingsFile.limits },
    },
    { baseDirectory, stateDir: join(baseDirectory, "state"), ...resolveOptions },
  );
  const server = await startServer(settings);
  collectErrorCodes(server.service.recorder);
  shareSqlWorkers(server.service);
  let closing;
  const close = () => (closing ??= server.close());
  onTestFinished(close);
  return { ...createMcpClient(`http://127.0.0.1:${server.port}`), settings, service: server.service, close };
}

/** Starts an API that responds with `handle`, and a Vitrine server that uses it as its upstream. */
export async function startProxy(spec, handle, settings = {}) {
  const api = await startApi(handle);
  const vitrine = await startVitrine({ spec, ...settings, upstream: { url: api.url, ...settings.upstream } });
  return { api, ...vitrine };
}

/** Creates a minimal JSON-RPC client. Request options: `token` (null for none), `protocolVersion`, `headers`, `queryString`, `signal`. */
export function createMcpClient(url) {
  async function post(body, { token = "test-token", protocolVersion, headers, queryString = "", signal } = {}) {
    const response = await request(`${url}/mcp${queryString}`, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        ...(token && { authorization: `Bearer ${token}` }),
        ...(protocolVersion && { "mcp-protocol-version": protocolVersion }),
        ...headers,
      },
      body: typeof body === "string" ? body : JSON.stringify(body),
      signal,
    });
    const raw = await response.body.text();
    const message = raw && response.headers["content-type"] === "application/json" ? JSON.parse(raw) : undefined;
    return {
      status: response.statusCode,
      headers: new Headers(response.headers),
      raw,
      message,
      result: message?.result,
      error: message?.error,
    };
  }

  const rpc = (method, params, options) => post({ jsonrpc: "2.0", id: 1, method, params }, options);

  /** Calls a tool. `args` may be JSON text. Returns `text` (the result or the error message), `failed`, `errorCode` and the parsed `data`. */
  async function call(name, args = {}, options = {}) {
    const json = typeof args === "string" ? args : JSON.stringify(args);
    const response = await post(
      `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":${JSON.stringify(name)},"arguments":${json}}}`,
      options,
    );
    const text = response.error?.message ?? response.result?.content[0].text;
    const failed = Boolean(response.error ?? response.result?.isError);
    return {
      ...response,
      text,
      failed,
      errorCode: failed ? getErrorCode(text) : undefined,
      get data() {
        if (failed) throw new Error(`The call failed: ${text}`);
        return JSON.parse(text);
      },
    };
  }

  const listTools = async (options) => (await rpc("tools/list", {}, options)).result.tools;
  return { url, post, rpc, call, listTools };
}
