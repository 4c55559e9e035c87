let pendingImmediate: Promise<void> | undefined;

/**
 * Resolves in the event loop's next check phase, after all readable sockets have been read. Concurrent calls share one
 * promise, so they run their next step back to back while its code is in the CPU cache. Under load, that costs less
 * than running each call to completion separately.
 */
export function waitForImmediate(): Promise<void> {
  pendingImmediate ??= new Promise((resolve) =>
    setImmediate(() => {
      pendingImmediate = undefined;
      resolve();
    }),
  );
  return pendingImmediate;
}
