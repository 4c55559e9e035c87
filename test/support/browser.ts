import { chromium } from "playwright-core";
import { onTestFinished } from "vitest";
import { findExecutable } from "./prerequisites.ts";

/** Undefined when no browser is installed: use `test.skipIf(!BROWSER_PATH)`. */
export const BROWSER_PATH = findExecutable("chromium", "chromium-browser", "google-chrome");

/** This list replaces Playwright's own, so it repeats the features that change navigation or contact external hosts. */
const DISABLED_FEATURES = [
  "AimEnabled",
  "AvoidCorsURLLoaderRestartOnRedirect",
  "AvoidUnnecessaryBeforeUnloadCheckSync",
  "DestroyProfileOnBrowserClose",
  "HttpsFirstBalancedModeAutoEnable",
  "HttpsUpgrades",
  "LensOverlay",
  "MediaRouter",
  "NetworkTimeServiceQuerying",
  "OptimizationHints",
  "PaintHolding",
  "PreconnectToSearch",
  "ThirdPartyStoragePartitioning",
  // With these, each new context starts renderers for the address bar, which costs a second of CPU time.
  "PreloadTopChromeWebUI",
  "SpareRendererForSitePerProcess",
  "WebUIOmniboxAimPopup",
  "WebUIOmniboxFullPopup",
  "WebUIOmniboxPopup",
];

/** These flags stop Chromium from contacting external hosts at start-up. */
export const BROWSER_ARGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  `--disable-features=${DISABLED_FEATURES}`,
];

/** One browser serves all tests of a process. It exits when the process closes its pipe. */
let sharedBrowser;

/** Opens a page in a new context for one test, with Playwright's `options`. Script and CSP errors are collected in `errors`. */
export async function openPage(options = {}) {
  sharedBrowser ??= chromium.launch({
    executablePath: BROWSER_PATH,
    args: BROWSER_ARGS,
    ignoreDefaultArgs: ["--disable-back-forward-cache"],
  });
  const context = await (await sharedBrowser).newContext(options);
  onTestFinished(() => context.close());
  const page = await context.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) errors.push(message.text());
  });
  return { page, errors };
}
