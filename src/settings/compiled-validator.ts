import type { ValidateFunction } from "ajv";
import { compileSchema } from "../core/json/schema-validator.ts";
import { readSettingsSchema } from "../package.ts";

/** Returns the validator of a settings file. In the build, it loads precompiled code, so that start-up does not run Ajv. */
export function getSettingsValidator(): ValidateFunction {
  return compileSchema(readSettingsSchema());
}
