// Runs the checks in soak/, which take too long for the test suite. They use only loopback connections.
// `npm run soak -- growth` runs one check, and `npm run soak -- faults 20000` also sets the call count.
import assert from "node:assert/strict";

const CHECK_NAMES = ["limits", "growth", "clients", "store", "faults"];
const CHECK_TIMEOUT_MINUTES = 30;
const selectedName = process.argv[2];
assert(
  selectedName === undefined || CHECK_NAMES.includes(selectedName),
  `Unknown check "${selectedName}". Use one of: ${CHECK_NAMES.join(", ")}.`,
);

for (const name of selectedName ? [selectedName] : CHECK_NAMES) {
  const failureTimer = setTimeout(
    () => assert.fail(`The ${name} check timed out after ${CHECK_TIMEOUT_MINUTES} minutes.`),
    CHECK_TIMEOUT_MINUTES * 60_000,
  );
  await import(`./soak/${name}.ts`);
  clearTimeout(failureTimer);
}
process.exit();
