import { expect, test } from "vitest";
import { fetchFirstPage } from "../../../src/proxy/pagination/first-page.ts";
import { UpstreamStatusError } from "../../../src/proxy/response/upstream-errors.ts";

/** Fetches a first page from an API that fails every request with a query. Resolves to whether it was retried. */
async function isRetriedWithoutSize(sizeName, status, explanation) {
  const message = `The API answered ${status}: ${explanation}. Check the arguments against the tool's schema.`;
  const error = new UpstreamStatusError("upstreamError", message, { status }, explanation);
  const callerRequest = { path: "/things", query: [], headers: {} };
  const firstRequest = { ...callerRequest, query: [[sizeName, "50"]] };
  const fetchResponse = async ({ query }) => (query.length > 0 ? Promise.reject(error) : {});
  try {
    const plan = { sizeParameter: { name: sizeName } };
    return (await fetchFirstPage(firstRequest, callerRequest, plan, fetchResponse)).isPageSizeRejected;
  } catch (thrownError) {
    expect(thrownError).toBe(error);
    return false;
  }
}

test.each([
  ["limit", 400, "limit must be at most 25"],
  ["max_results", 422, "maxResults: is too large"],
  ["take", 400, "Invalid page size"],
])("retries without %s after a %i that says %j", async (sizeName, status, explanation) => {
  expect(await isRetriedWithoutSize(sizeName, status, explanation)).toBe(true);
});

test.each([
  ["limit", 400, "state is invalid"],
  ["limit", 429, "Rate limit exceeded"],
  // `n` occurs only in the text that Vitrine adds to the message.
  ["n", 400, "bad date"],
])("does not retry without %s after a %i that says %j", async (sizeName, status, explanation) => {
  expect(await isRetriedWithoutSize(sizeName, status, explanation)).toBe(false);
});
