import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { COMPILED_SOURCE_OPTIONS } from "./test/support/compiled-source.ts";

const SHARED_OPTIONS = {
  ...COMPILED_SOURCE_OPTIONS,
  setupFiles: ["test/support/setup.ts"],
  testTimeout: 60_000,
  hookTimeout: 60_000,
  expect: { poll: { timeout: 20_000 } },
  // A worker then imports src/ once for all its files. A test must restore any global that it changes.
  isolate: false,
  // All cores are busy, so V8's background threads only add CPU time. These flags save garbage collections and compilations.
  execArgv: [
    "--min-semi-space-size=16",
    "--single-threaded-gc",
    "--liftoff-only",
    "--no-turbo-inlining",
    "--no-flush-bytecode",
  ],
};

/** A test file's suffix names its project. CONTRIBUTING.md says which tests belong in each. */
export default defineConfig({
  test: {
    globalSetup: ["test/support/global-setup.ts"],
    // Tests spend much of their time waiting for sockets and child processes.
    maxWorkers: availableParallelism() + 1,
    projects: [
      { name: "unit", include: ["test/**/*.test.ts"], exclude: ["test/**/*.{integration,e2e}.test.ts"] },
      { name: "integration", include: ["test/**/*.integration.test.ts"] },
      { name: "e2e", include: ["test/**/*.e2e.test.ts"] },
    ].map((project) => ({ test: { ...SHARED_OPTIONS, ...project } })),
  },
});
