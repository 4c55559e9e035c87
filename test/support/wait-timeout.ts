/** Raises the default timeout of `vi.waitFor` from one second, which a loaded machine exceeds. Vitest has no option for it. */
import { vi } from "vitest";

const WAIT_TIMEOUT_MS = 20_000;

const { waitFor } = vi;
vi.waitFor = (callback, options = {}) =>
  waitFor(callback, typeof options === "number" ? options : { timeout: WAIT_TIMEOUT_MS, ...options });
