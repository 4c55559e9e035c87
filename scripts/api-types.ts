import { pathToFileURL } from "node:url";
import openapiTS, { astToString } from "openapi-typescript";
import { FINANCE_SPEC_PATH } from "../src/package.ts";

/** Generates the TypeScript types of the built-in finance API from its spec. */
export async function generateApiTypes(): Promise<string> {
  const types = astToString(
    await openapiTS(pathToFileURL(FINANCE_SPEC_PATH), { rootTypes: true, rootTypesNoSchemaPrefix: true }),
  );
  return `// Generated from public/mcp/openapi.json by \`npm run sync\`. Do not edit.\n\n${types}`;
}
