import { expect, test } from "vitest";
import { parseRateLimitHeaders } from "../../../src/proxy/http/rate-limit-headers.ts";

const NOW = Date.UTC(2026, 0, 1);
const DAY_MS = 86_400_000;

test.each([
  [
    { "ratelimit-limit": "60, 60;w=60", "ratelimit-remaining": "7", "ratelimit-reset": "12" },
    [{ remainingCount: 7, limit: 60, resetMs: 12_000 }],
  ],
  [{ "x-ratelimit-remaining": "0", "x-ratelimit-reset": `${NOW / 1000 + 30}` }, [{ resetMs: 30_000 }]],
  [{ "x-rate-limit-remaining": "1", "x-rate-limit-reset": `${NOW + 1500}` }, [{ resetMs: 1500 }]],
  [{ "x-ratelimit-remaining": "1", "x-ratelimit-reset": "2026-01-01T00:01:00Z" }, [{ resetMs: 60_000 }]],
  [
    {
      "x-ratelimit-remaining": "1",
      "x-ratelimit-reset": `${NOW / 1000 + 3610}`,
      date: "Thu, 01 Jan 2026 01:00:00 GMT",
    },
    [{ resetMs: 10_000 }],
  ],
  [
    { "x-minlimit-remaining": "59", "x-daylimit-remaining": "4999" },
    [
      { remainingCount: 59, windowMs: 60_000 },
      { remainingCount: 4999, windowMs: DAY_MS },
    ],
  ],
  [{ "x-ratelimit-remaining-day": "9", "x-ratelimit-limit-day": "10" }, [{ limit: 10, windowMs: DAY_MS }]],
  [{ ratelimit: "limit=100, remaining=5, reset=30" }, [{ remainingCount: 5, limit: 100, resetMs: 30_000 }]],
  [
    { ratelimit: '"burst";r=5;t=3, "daily";r=90;t=60', "ratelimit-policy": '"burst";q=10;w=5, "daily";q=100;w=86400' },
    [
      { remainingCount: 5, limit: 10, resetMs: 3000, windowMs: 5000 },
      { remainingCount: 90, limit: 100, windowMs: DAY_MS },
    ],
  ],
  [{ "sforce-limit-info": "api-usage=25/5000" }, [{ remainingCount: 4975, windowMs: DAY_MS }]],
  [{ ratelimit: '"size";r=5;t=3', "ratelimit-policy": '"size";q=10;qu="content-bytes"' }, []],
  [{ "x-ratelimit-remaining-tokens": "5", "x-ratelimit-remaining": "-1", "x-rows-remaining": "3" }, []],
])("parses %j", (headers, expected) => {
  expect(parseRateLimitHeaders(headers, NOW)).toMatchObject(expected);
});
