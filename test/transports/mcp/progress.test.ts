import { expect, test } from "vitest";
import { createMcpProgressNotifier } from "../../../src/transports/mcp/progress.ts";

test("sends no notification after stop()", () => {
  const notifications = [];
  const { reportProgress, stop } = createMcpProgressNotifier((notification) => notifications.push(notification), "p");
  stop();
  reportProgress(1, 2, "late");
  expect(notifications).toEqual([]);
});
