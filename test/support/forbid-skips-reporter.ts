/** A Vitest reporter that fails the run if any test is skipped. `.ci/run` adds it. */
export default class ForbidSkipsReporter {
  onTestRunEnd(testModules) {
    const skippedNames = testModules.flatMap(({ children, relativeModuleId }) =>
      [...children.allSuites(), ...children.allTests()]
        .filter((task) => (task.type === "suite" ? task.state() : task.result().state) === "skipped")
        .map(({ fullName }) => `${relativeModuleId} > ${fullName}`),
    );
    if (skippedNames.length === 0) return;
    console.error(`Skipped tests are not allowed in this run:\n${skippedNames.join("\n")}`);
    process.exitCode = 1;
  }
}
