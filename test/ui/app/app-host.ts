/** A host for the MCP App: the official `AppBridge`, and a sandboxed frame. */
import { buildSync } from "esbuild";

const HOST_SOURCE = `
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

window.mountApp = async ({ html, capabilities, hostContext }) => {
  await window.bridge?.teardownResource({});
  await window.bridge?.close();
  const frame = document.createElement("iframe");
  frame.sandbox = "allow-scripts";
  frame.style = "width: 100%; border: 0";
  document.body.replaceChildren(frame);
  const bridge = new AppBridge(null, { name: "test-host", version: "1" }, capabilities, { hostContext });
  Object.assign(window, { bridge, links: [] });
  const recordLink = async (params) => (window.links.push(params), {});
  bridge.oncalltool = (params) => window.callServerTool(params);
  bridge.onopenlink = recordLink;
  bridge.ondownloadfile = recordLink;
  bridge.onsizechange = ({ height }) => (frame.style.height = height + "px");
  const initialized = new Promise((resolve) => (bridge.oninitialized = resolve));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html;
  await initialized;
};`;

/** Loads the host in `page`. `callServerTool` receives the parameters of each `tools/call` that the App sends. */
export async function loadAppHost(page, callServerTool) {
  const stdin = { contents: HOST_SOURCE, resolveDir: import.meta.dirname };
  const [{ text: content }] = buildSync({ stdin, bundle: true, write: false }).outputFiles;
  await page.exposeFunction("callServerTool", callServerTool);
  await page.addScriptTag({ content });
  return {
    app: page.frameLocator("iframe"),
    mountApp: (options) => page.evaluate((mountOptions) => window.mountApp(mountOptions), options),
    /** Calls `method` of the bridge with `params`. */
    callBridge: (method, params) => page.evaluate(([name, value]) => window.bridge[name](value), [method, params]),
    getLinks: () => page.evaluate(() => window.links),
  };
}
