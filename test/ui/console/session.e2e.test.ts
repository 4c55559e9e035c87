import { exec } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { BROWSER_PATH } from "../../support/browser.ts";
import { callWithToken, registerOAuthClient, startOAuthProxy } from "../../support/oauth-flow.ts";
import { openConsole } from "./console-page.ts";

const RESULT_TEXT = "Confidential Ltd";

/** Runs in the browser, and returns everything that persists after a reload. */
const getPersistentState = () => [{ ...localStorage }, { ...sessionStorage }, document.cookie, location.href];

async function submitKey(page, key) {
  await page.fill("[name=key]", key);
  await page.click("button[value=key]");
}

/** Opens the console of a server in oauth mode. `getToken` returns the last bearer token that the page sent. */
async function openOAuthConsole(settings) {
  const vitrine = await startOAuthProxy(settings);
  const permissions = ["clipboard-read", "clipboard-write"];
  const consolePage = await openConsole(vitrine.url, "#explore/invoices.list", { permissions });
  let token;
  consolePage.page.on("request", (request) => (token = request.headers().authorization?.slice(7) ?? token));
  const getStatus = async (bearerToken) => (await callWithToken(vitrine.url, bearerToken)).status;
  return { ...vitrine, ...consolePage, getToken: () => token, getStatus };
}

describe.skipIf(!BROWSER_PATH)("an OAuth session of the console", () => {
  test("ends on sign-out and when another user signs in, and Back does not restore it", async () => {
    const { url, api, page, waitForText, clickControl, getToken, getStatus } = await openOAuthConsole({
      upstream: { forwardHeaders: ["instance"] },
    });
    await page.waitForSelector(".sign-in-card");
    expect(await page.locator("input").count()).toBe(0);
    await clickControl("Sign in");
    await page.fill("[name='header:instance']", "north");
    await submitKey(page, "wrong-key");
    expect(await page.textContent("[role=alert]")).toBe("That API key was not accepted.");
    await submitKey(page, "ann-token");
    await waitForText(RESULT_TEXT);
    expect(api.requests.at(-1).headers.instance).toBe("north");
    expect(await page.evaluate(getPersistentState)).toEqual([{}, {}, "", `${url}/console#explore/invoices.list`]);
    const annToken = getToken();
    expect(await getStatus(annToken)).toBe(200);

    // Records what the page contains when the back/forward cache restores it, before it reloads.
    await page.evaluate(() =>
      addEventListener(
        "pageshow",
        () =>
          sessionStorage.setItem(
            "restoredHtml",
            document.querySelector("header").outerHTML + document.querySelector("main").outerHTML,
          ),
        { capture: true },
      ),
    );
    await clickControl("Signed in as ann (controller)");
    await clickControl("Sign in");
    await submitKey(page, "bob-token");
    await page.getByLabel("Signed in as bob (clerk)").waitFor();
    expect(new URL(page.url()).hash).toBe("#explore");
    const bobToken = getToken();
    // The first step back is the consent page, which redirects to the console.
    await page.evaluate(() => history.back());
    await page.waitForSelector(".sign-in-card");
    await page.evaluate(() => history.back());
    const getRestoredHtml = () => page.evaluate(() => sessionStorage.getItem("restoredHtml")).catch(() => null);
    await expect.poll(getRestoredHtml, { timeout: 10_000 }).toContain("<main");
    expect(await getRestoredHtml()).not.toMatch(/\bann\b|Confidential/);
    await page.waitForSelector(".sign-in-card");
    for (const token of [annToken, bobToken]) await expect.poll(() => getStatus(token), { timeout: 10_000 }).toBe(401);

    await clickControl("Sign in");
    await submitKey(page, "bob-token");
    await clickControl("Signed in as bob (clerk)");
    await clickControl("Sign out");
    await page.waitForSelector(".sign-in-card");
    expect(await getStatus(getToken())).toBe(401);
  });

  test("copies a working curl command, disconnects a client, and keeps the work only for the same user", async () => {
    const { url, service, page, waitForText, clickControl, getToken, getStatus } = await openOAuthConsole();
    const { access_token } = await (await registerOAuthClient(url, { client_name: "Assistant" })).obtainTokens();
    await clickControl("Sign in");
    await submitKey(page, "ann-token");
    await waitForText(RESULT_TEXT);

    await clickControl("Connect", "link");
    await page.getByLabel("curl").getByLabel("Copy").click();
    const command = await page.evaluate(() => navigator.clipboard.readText());
    const { stdout } = await promisify(exec)(command, { env: { PATH: process.env.PATH } });
    expect(JSON.parse(stdout).result.content[0].text).toContain(RESULT_TEXT);
    expect(await page.content()).not.toContain(getToken());

    await clickControl("Grants", "link");
    await page.getByLabel("Assistant").getByText("Disconnect").click();
    await waitForText("No other clients");
    expect(await getStatus(access_token)).toBe(401);

    for (const [key, expectedResultCount] of [
      ["ann-token", 1],
      ["bob-token", 0],
    ]) {
      await clickControl("Connect", "link");
      await service.access.grants.revokeMatching({ subject: "ann" });
      await clickControl("Grants", "link");
      const [popup] = await Promise.all([page.context().waitForEvent("page"), clickControl("Sign in again")]);
      await popup.fill("[name=key]", key);
      // The popup may close before the click is reported as complete.
      await popup.click("button[value=key]").catch(() => {});
      await waitForText("This session");
      expect(await page.getByText(RESULT_TEXT).count()).toBe(expectedResultCount);
    }
  });
});
