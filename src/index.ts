import { openService } from "./service/service.ts";
import type { SettingsFile } from "./settings/file.ts";
import { validateSettings } from "./settings/schema-validation.ts";
import { resolveSettings } from "./settings/settings.ts";
import { createHttpHandler, type Handler } from "./transports/router.ts";

export { SetupError } from "./core/errors.ts";
export type { Handler, SettingsFile };

export interface Vitrine {
  /** Serves `/mcp` and Vitrine's other routes. It reads the request body itself, so mount it before any body parser. */
  handler: Handler;
  close(): Promise<void>;
}

/**
 * Creates a Vitrine instance to embed in an existing HTTP server. `settings` has the same structure as the settings
 * file. Rejects with a `SetupError` if `settings` is invalid.
 *
 * ```ts
 * const vitrine = await createVitrine({ spec: "./openapi.yaml", upstream: { url: "https://api.example.com" } });
 * createServer(vitrine.handler).listen(8787, "127.0.0.1");
 * ```
 */
export async function createVitrine(settings: SettingsFile): Promise<Vitrine> {
  // The JSON round trip removes undefined values, so that `timeoutMs: undefined` does not override the default.
  const jsonSettings: unknown = JSON.parse(JSON.stringify(settings ?? {}));
  const service = await openService(resolveSettings(validateSettings(jsonSettings, "Vitrine's settings")));
  return { handler: createHttpHandler(service), close: () => service.close() };
}
