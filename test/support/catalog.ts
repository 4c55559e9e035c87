import { join } from "node:path";
import { loadCatalog } from "../../src/service/api-instance.ts";
import { resolveSettings } from "../../src/settings/settings.ts";
import { buildSpec } from "./api.ts";
import { createTempDirectory } from "./files.ts";

/** Loads the catalog of `spec`, which is a file path, a URL or the document itself. */
export function loadTestCatalog(spec, settings = {}) {
  const location =
    typeof spec === "string" ? spec : join(createTempDirectory({ "openapi.json": spec }), "openapi.json");
  return loadCatalog(resolveSettings({ spec: location, ...settings }));
}

/** Writes `contentByPath` to a temporary directory, and loads the catalog of the first file. */
export function loadCatalogFromFiles(contentByPath) {
  return loadTestCatalog(join(createTempDirectory(contentByPath), Object.keys(contentByPath)[0]));
}

/** Returns the tool name of each exposed path. `operations` has the format that `buildSpec` takes. */
export async function getToolNamesByPath(operations, settings) {
  const { endpoints } = await loadTestCatalog(buildSpec(operations), settings);
  return Object.fromEntries(endpoints.map(({ name, operation }) => [operation.path, name]));
}

/** Returns the reason for each withheld GET of a catalog, by path. */
export function getWithheldReasonsByPath({ withheld }) {
  return Object.fromEntries(
    withheld.filter(({ method }) => method === "GET").map(({ path, reason }) => [path, reason]),
  );
}
