import { once } from "node:events";
import { expect, test, vi } from "vitest";
import { sendJson, startApi } from "../../support/api.ts";
import { runCli, spawnCli } from "../../support/cli.ts";
import { buildInvoiceApiFlags, handleInvoiceRequest } from "../../support/invoice-api.ts";
import { buildCancelNotification, buildToolCallRequest, parseJsonLines } from "../../support/mcp-protocol.ts";

const formatJsonLines = (...messages) => messages.map((message) => `${JSON.stringify(message)}\n`).join("");

test("notifications/cancelled aborts only that call's API request, and suppresses its response", async () => {
  const responsesByPath = new Map();
  const api = await startApi((request, response) => void responsesByPath.set(request.path, response));
  const { child, exited } = spawnCli(["stdio", ...buildInvoiceApiFlags(api)]);
  // The number 1 and the string "1" are different request ids.
  child.stdin.write(
    formatJsonLines(
      buildToolCallRequest("invoices.get", { id: "a" }, 1),
      buildToolCallRequest("invoices.get", { id: "b" }, "1"),
    ),
  );
  await vi.waitFor(() => expect(api.requests).toHaveLength(2), 30_000);

  child.stdin.end(formatJsonLines(buildCancelNotification(1)));
  await once(responsesByPath.get("/invoices/a"), "close");
  sendJson(responsesByPath.get("/invoices/b"), { id: "b" });

  const { code, stdout } = await exited;
  expect(code).toBe(0);
  expect(parseJsonLines(stdout)).toMatchObject([{ id: "1", result: { content: [{ text: '{"id":"b"}' }] } }]);
});

test("responds to invalid lines with errors, writes only messages to stdout, and exits at the end of input", async () => {
  const batchLine = JSON.stringify([buildToolCallRequest("invoices.get", { id: 7 })]);
  const { code, stdout } = await runCli(["stdio", ...buildInvoiceApiFlags(await startApi(handleInvoiceRequest))], {
    input: `\r\n{invalid\n"${"x".repeat(1024 * 1024)}"\n${batchLine}`,
    env: { VITRINE_LOG_LEVEL: "debug" },
  });
  expect(code).toBe(0);
  expect(parseJsonLines(stdout)).toMatchObject([
    { error: { code: -32700 } },
    { error: { code: -32600, message: expect.stringContaining("1 MiB") } },
    [{ id: 1, result: { content: [{ type: "text" }] } }],
  ]);
});
