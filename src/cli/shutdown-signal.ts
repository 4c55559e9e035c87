/**
 * Resolves at the first SIGINT, SIGTERM or SIGHUP. A later SIGINT or SIGTERM terminates the process. A later SIGHUP is
 * ignored, because a closing terminal and its shell each send one.
 */
export function waitForShutdownSignal(): Promise<void> {
  return new Promise((resolve) => {
    const handleSignal = (): void => {
      process.off("SIGINT", handleSignal).off("SIGTERM", handleSignal);
      resolve();
    };
    process.on("SIGINT", handleSignal).on("SIGTERM", handleSignal).on("SIGHUP", handleSignal);
  });
}
