import { createGenerator } from "ts-json-schema-generator";
import { resolvePackagePath } from "../src/package.ts";

/** Generates the JSON Schema of the settings file from the type `SettingsFile`. */
export function generateSettingsSchema(): string {
  const path = resolvePackagePath("src/settings/file.ts");
  const schema = createGenerator({
    path,
    tsconfig: resolvePackagePath("tsconfig.json"),
    type: "SettingsFile",
    topRef: false,
    skipTypeCheck: true,
  }).createSchema("SettingsFile");
  return `${JSON.stringify(schema, null, 2)}\n`;
}
