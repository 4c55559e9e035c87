import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import "./wait-timeout.ts";

// No test may read the developer's own settings, use their proxy or write to their state directory.
for (const name of Object.keys(process.env)) if (/^VITRINE_|^(https?|no)_proxy$/i.test(name)) delete process.env[name];
// Each child process would parse all root certificates at start-up, which takes twice as long as starting Node.
// Only the test that installs from the npm registry needs them.
process.env.REGISTRY_CA_CERTS ??= process.env.NODE_EXTRA_CA_CERTS ?? "";
delete process.env.NODE_EXTRA_CA_CERTS;
const stateDirectory = mkdtempSync(join(tmpdir(), "vitrine-state-"));
process.env.VITRINE_STATE_DIR = stateDirectory;
afterAll(() => rmSync(stateDirectory, { recursive: true, force: true }));
