import { generateApiTypes } from "./api-types.ts";
import { generateSettingsReference } from "./settings-reference.ts";
import { generateSettingsSchema } from "./settings-schema.ts";
import { generateToolReference } from "./tool-reference.ts";

/** Maps the path of each generated file to the function that returns its content. */
export const GENERATOR_BY_PATH: Record<string, () => string | Promise<string>> = {
  "public/settings.schema.json": generateSettingsSchema,
  "docs/settings.md": generateSettingsReference,
  "src/demo/api.generated.ts": generateApiTypes,
  "docs/tool-reference.md": generateToolReference,
};
