import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

/** The DuckDB client, loaded with `require`: it consists of about 100 CommonJS files, and `import` reads each twice. */
export const duckdb: typeof import("@duckdb/node-api") = require("@duckdb/node-api");
