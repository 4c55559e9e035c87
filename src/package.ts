import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/**
 * Returns the absolute path of a file that ships with the package, such as `public/mcp/openapi.json`. This module must
 * be one level below the package root, in both `src/` and `dist/`.
 */
export function resolvePackagePath(relativePath: string): string {
  return fileURLToPath(new URL(`../${relativePath}`, import.meta.url));
}

export const VERSION: string = JSON.parse(readFileSync(resolvePackagePath("package.json"), "utf8")).version;
export const FINANCE_SPEC_PATH: string = resolvePackagePath("public/mcp/openapi.json");

export function readSettingsSchema(): Record<string, unknown> {
  return JSON.parse(readFileSync(resolvePackagePath("public/settings.schema.json"), "utf8"));
}
