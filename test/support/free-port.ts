import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";

/** Returns an unused loopback port, for a program that cannot listen on port 0. The benchmark uses it too. */
export async function findFreePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
