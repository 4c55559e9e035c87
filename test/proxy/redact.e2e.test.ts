import { once } from "node:events";
import { expect, test } from "vitest";
import { startApi } from "../support/api.ts";
import { startCliServer } from "../support/cli.ts";
import { buildInvoiceApiFlags } from "../support/invoice-api.ts";
import { createMcpClient } from "../support/vitrine.ts";

const TOKEN = "sk+Live/0123456789abcdefXYZ==";

test("keeps an echoed credential out of the log, even when the response is not valid HTTP", async () => {
  const api = await startApi(({ socket }) => void socket.end(`HTTP/1.1 200 OK\r\nbad header ${TOKEN}\r\n\r\n`));
  const { url, child, output } = await startCliServer(["serve", ...buildInvoiceApiFlags(api)], {
    env: { VITRINE_LOG_LEVEL: "debug" },
  });
  const { text } = await createMcpClient(url).call("invoices.list", {}, { token: TOKEN });
  child.kill();
  await once(child, "close");
  expect(text).toContain("502");
  expect(output.stderr).toContain("invoices.list");
  expect(text + output.stderr).not.toContain("0123456789");
});
