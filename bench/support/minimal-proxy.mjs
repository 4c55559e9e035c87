// A lower bound on the cost of a proxy: node:http and undici forward bytes, with no MCP, validation or audit log.
// Usage: node minimal-proxy.mjs PORT API_URL
import { createServer } from "node:http";
import { Pool } from "undici";

const [port, apiUrl] = process.argv.slice(2);
const pool = new Pool(apiUrl, { connections: 256 });

createServer((request, response) => {
  const options = { method: "GET", path: request.url, headers: { authorization: request.headers.authorization } };
  pool
    .stream(options, ({ statusCode, headers }) => response.writeHead(statusCode, headers))
    .catch(() => response.destroy());
}).listen(Number(port), "127.0.0.1");
