// The layers of src/, as docs/architecture.md draws them. Type-only and dynamic imports count.
const BASE = ["core", "settings"];
const API = [...BASE, "openapi", "namespaces", "telemetry", "storage", "proxy"];

/** Maps each directory of src/ to the other entries of src/ that it may import, besides package.ts. */
const ALLOWED_IMPORTS = {
  core: [],
  demo: ["core"],
  ui: ["core"],
  settings: ["core"],
  openapi: ["core"],
  storage: BASE,
  telemetry: BASE,
  namespaces: [...BASE, "openapi"],
  presets: [...BASE, "openapi", "namespaces"],
  proxy: [...BASE, "openapi", "namespaces", "telemetry", "storage"],
  tools: API,
  sql: [...API, "tools"],
  access: [...API, "tools"],
  service: [...API, "presets", "tools", "sql", "access"],
  transports: [...API, "access", "service", "ui"],
  cli: [...API, "presets", "demo", "tools", "sql", "access", "service", "transports", "server\\.ts"],
};

/** Subdirectories that are layered in turn, highest first: each may import only those after it. */
const SUBLAYERS = {
  sql: [
    "export",
    "schema",
    "query",
    "profiles",
    "files",
    "cache",
    "refresh",
    "jobs",
    "load",
    "reports",
    "cells",
    "worker",
    "parser",
    "tables",
  ],
  storage: ["exports", "blobs"],
  access: ["oauth", "authentication", "authorization", "rate-limit"],
  ui: ["console", "app", "components"],
};

function forbidImport(name, from, to) {
  return { name, severity: "error", from, to };
}

const layerRules = Object.entries(ALLOWED_IMPORTS).map(([directory, allowed]) =>
  forbidImport(
    `layer-${directory}`,
    { path: `^src/${directory}/` },
    { path: "^src/", pathNot: `^src/(${[directory, "package\\.ts", ...allowed].join("|")})(/|$)` },
  ),
);

const sublayerRules = Object.entries(SUBLAYERS).flatMap(([directory, order]) =>
  order
    .slice(1)
    .map((subdirectory, index) =>
      forbidImport(
        `layer-${directory}-${subdirectory}`,
        { path: `^src/${directory}/${subdirectory}/` },
        { path: `^src/${directory}/(${order.slice(0, index + 1).join("|")})/` },
      ),
    ),
);

module.exports = {
  forbidden: [
    ...layerRules,
    ...sublayerRules,
    forbidImport("layer-entry-points", { path: "^src/(server|index)\\.ts$" }, { path: "^src/(cli|demo)[/.]" }),
    forbidImport("layer-package", { path: "^src/package\\.ts$" }, { path: "^src/", pathNot: "^src/core/" }),
    forbidImport("no-circular", {}, { circular: true }),
    forbidImport(
      "no-unknown-directory",
      {},
      { path: "^src/[^/]+/", pathNot: `^src/(${Object.keys(ALLOWED_IMPORTS).join("|")})/` },
    ),
    forbidImport(
      "sql-worker-has-no-credentials",
      { path: "^src/sql/worker/" },
      { path: "^src/(settings|proxy|tools)/" },
    ),
  ],
  options: { tsPreCompilationDeps: true, includeOnly: "^src/" },
};
