import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { build } from "esbuild";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { startApi } from "../../support/api.ts";
import { BROWSER_PATH, openPage } from "../../support/browser.ts";
import { CONTROLLER_TOKEN, startChat, startTestModel } from "../../support/chat.ts";
import { openConsole, startVitrineWithSampleApi } from "./console-page.ts";

/** A React app that uses the AI SDK's unmodified `useChat`. The URL hash is the chat endpoint. */
const USE_CHAT_APP_SOURCE = `
  import { useChat } from "@ai-sdk/react";
  import { DefaultChatTransport } from "ai";
  import { createRoot } from "react-dom/client";
  const headers = { Authorization: "Bearer ${CONTROLLER_TOKEN}", instance: "acme" };
  const transport = new DefaultChatTransport({ api: location.hash.slice(1), headers, credentials: "include" });
  function App() {
    const { messages, sendMessage, status } = useChat({ transport });
    const parts = messages.flatMap(({ parts }) => parts.flatMap((part) => part.text ?? part.output ?? []));
    return <><button onClick={() => sendMessage({ text: "How much?" })}>Ask</button><p>{status}: {parts.join(" | ")}</p></>;
  }
  createRoot(document.querySelector("div")).render(<App />);`;

describe.skipIf(!BROWSER_PATH)("the Chat view", () => {
  test("streams the response, shows each tool call, and renders links and HTML from the model as text", async () => {
    let resumeStream;
    const streamResumed = new Promise((resolve) => (resumeStream = resolve));
    const untrustedMarkup =
      '[pay](https://example.invalid/a) ![x](https://example.invalid/b) <img src=x onerror="alert(1)">';
    async function* generatePausedText() {
      yield "First **words**.\n\n";
      await streamResumed;
      yield `| Currency | Net |\n|---|---|\n| EUR | -1.50 |\n\n3. third\n- 2 * 3 * 4\n\n${untrustedMarkup}`;
    }
    async function* generateStalledText(total) {
      yield `The total is ${total}`;
      await new Promise(() => {});
    }
    const sql = "SELECT currency, sum(amount) AS total FROM invoices GROUP BY ALL ORDER BY ALL";
    const toolCalls = [
      ["invoices_list", { status: "issued" }],
      ["invoices_get", { id: 999999 }],
      ["sql_query", { sql }],
      ["sql_export", { sql, format: "csv" }],
    ];
    const script = [
      { toolCalls: toolCalls },
      { text: generatePausedText() },
      { text: generateStalledText(12) },
      { text: generateStalledText(34) },
      Response.json({}, { status: 400 }),
      { text: generateStalledText(56) },
    ];
    const model = await startTestModel("anthropic", script);
    const { url } = await startVitrineWithSampleApi({ chat: model.settings });
    let chatSocket;
    const captureChatSocket = ({ request, socket }) => {
      if (request.url === "/api/chat") chatSocket = socket;
    };
    subscribe("http.server.request.start", captureChatSocket);
    onTestFinished(() => void unsubscribe("http.server.request.start", captureChatSocket));
    const { page, waitForText, clickControl, locateVisible, submitText, getRowCells, downloadFile } = await openConsole(
      url,
      "#chat",
    );

    await submitText("Question", "What did we sell?");
    await waitForText("First words.");
    resumeStream();
    await waitForText(untrustedMarkup);
    expect(await page.locator(".chat-log :is(a, img, script)").count()).toBe(0);
    expect(await locateVisible(".markdown :is(td, li)").allTextContents()).toEqual([
      "EUR",
      "-1.50",
      "third",
      "2 * 3 * 4",
    ]);
    expect(await locateVisible(".tool-call .badge").allTextContents()).toEqual([
      expect.stringMatching(/^Partial/),
      "Failed",
      "Done",
      "Done",
    ]);
    await locateVisible(".tool-call summary").first().click();
    await waitForText('"complete"');
    const [currency, total] = JSON.parse(model.requests[1].toolResults[2]).rows[0];
    expect(await getRowCells(1)).toEqual([currency, total.replace(/00$/, "")]);
    expect(String((await downloadFile("Download 3 rows")).bytes)).toContain(`\r\n${currency},${total}\r\n`);
    await clickControl("Chart", "tab");
    expect(await locateVisible("figure").count()).toBe(3);

    await submitText("Question", "And last year?");
    await waitForText("The total is 12");
    expect(model.requests[2].messageTexts.map((messageText) => messageText.slice(0, 16))).toEqual([
      "user: What did w",
      "assistant: First",
      "user: And last y",
    ]);
    const questionInput = page.getByRole("textbox", { name: "Question" });
    const isInputFocused = () => questionInput.evaluate((input) => input === document.activeElement);
    await questionInput.fill("shorter please");
    // The delay lets the buttons change between the two clicks.
    await page.getByRole("button", { name: "Stop" }).dblclick({ delay: 40 });
    await waitForText("This answer is incomplete");
    await vi.waitFor(() => expect(model.abortedUrls).toHaveLength(1), 5000);
    expect(await questionInput.inputValue()).toBe("shorter please");

    await page.getByRole("button", { name: "Send" }).dblclick({ delay: 40 });
    await waitForText("The total is 34");
    expect(model.requests[3].messageTexts.slice(2)).toEqual([
      "user: And last year?",
      expect.stringMatching(/^assistant: The total is 12\n\n.*stopped/),
      "user: shorter please",
    ]);
    await page.getByRole("button", { name: "Stop" }).press("Enter");
    await expect.poll(isInputFocused).toBe(true);

    await submitText("Question", "Again");
    await page.getByRole("alert").filter({ hasText: "400" }).waitFor();
    await clickControl("Send");
    await waitForText("The total is 56");
    chatSocket.destroy();
    await waitForText("The connection to the server was lost");
  });

  test("useChat from the AI SDK works from an allowed origin, and fails from any other origin", async () => {
    const stdin = { contents: USE_CHAT_APP_SOURCE, loader: "jsx", resolveDir: import.meta.dirname };
    const { outputFiles } = await build({ stdin, bundle: true, write: false, jsx: "automatic" });
    const serveApp = ({ path }, response) =>
      path === "/app.js"
        ? response.writeHead(200, { "content-type": "text/javascript; charset=utf-8" }).end(outputFiles[0].text)
        : response.writeHead(200, { "content-type": "text/html" }).end('<div></div><script src="/app.js"></script>');
    const [allowedHost, disallowedHost] = [await startApi(serveApp), await startApi(serveApp)];
    const script = [{ toolCalls: [["invoices_get", { id: 7 }]] }, { text: "That much." }, { text: "Still." }];
    const settings = { server: { allowedOrigins: [allowedHost.url] } };
    const { url, model, getDataRequests } = await startChat("openai-compatible", script, settings);
    const { page } = await openPage();

    await page.goto(`${disallowedHost.url}/#${url}/api/chat`);
    await page.click("button");
    await page.getByText(/^error:/).waitFor();
    expect(model.requests).toEqual([]);

    await page.goto(`${allowedHost.url}/#${url}/api/chat`);
    await page.click("button");
    await page.getByText(/^ready: How much\? \| .*12345678901234567\.89.* \| That much\.$/).waitFor();
    expect(getDataRequests()[0].headers.instance).toBe("acme");
    await page.click("button");
    await page.getByText(/^ready: .* Still\.$/).waitFor();
  });
});
