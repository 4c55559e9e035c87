// Serves each payload from a prebuilt buffer, so that the API uses almost no CPU. The only argument is the port.
import { createServer } from "node:http";
import { PAYLOADS } from "./payloads.ts";

const bodiesByPath = new Map(PAYLOADS.map(({ path, body }) => [path, Buffer.from(body)]));

createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
  const body = bodiesByPath.get(request.url?.split("?")[0] ?? "");
  response.writeHead(body ? 200 : 404, {
    "content-type": "application/ld+json; charset=utf-8",
    "content-length": body?.length ?? 0,
  });
  response.end(body);
}).listen(Number(process.argv[2]), "127.0.0.1");
