import express from "express";
import { describe, expect, test } from "vitest";
import { createHttpHandler } from "../../../src/transports/router.ts";
import { startApi } from "../../support/api.ts";
import { BROWSER_PATH } from "../../support/browser.ts";
import { startOAuthProxy } from "../../support/oauth-flow.ts";
import { openConsole } from "./console-page.ts";

describe.skipIf(!BROWSER_PATH)("the console's sign-in", () => {
  test("names server.publicUrl under a path prefix", async () => {
    const { service } = await startOAuthProxy();
    const app = express().use("/accounting", createHttpHandler(service));
    const host = await startApi((request, response) => void app(request, response));
    const { waitForText, requestUrls } = await openConsole(`${host.url}/accounting`);
    await waitForText(/path prefix "\/accounting" needs server\.publicUrl/);
    expect(requestUrls.filter((url) => url.includes("/oauth/"))).toEqual([]);
  });

  test("names server.publicUrl if the page is at another address", async () => {
    const { url } = await startOAuthProxy({ server: { publicUrl: "https://vitrine.example" } });
    const { clickControl, waitForText, requestUrls } = await openConsole(url);
    await clickControl("Sign in");
    await waitForText("sign in at https://vitrine.example/console.");
    expect(requestUrls.filter((requestUrl) => requestUrl.includes("/oauth/"))).toEqual([]);
  });
});
