/** Reads the `HTTP_PROXY` and `HTTPS_PROXY` environment variables. undici applies `NO_PROXY`. */
import { SetupError } from "../../core/errors.ts";
import { isLoopback } from "../../settings/network-validation.ts";

/** Returns the proxy URL for `origin`, if any. A loopback `origin` is never sent to a proxy on another machine. */
export function findProxyUrl(origin: URL): string | undefined {
  const proxyUrl =
    (origin.protocol === "https:" && readProxyVariable("https_proxy")) || readProxyVariable("http_proxy");
  return proxyUrl && (isLoopback(new URL(proxyUrl).hostname) || !isLoopback(origin.hostname)) ? proxyUrl : undefined;
}

/**
 * Returns the proxy URL in the variable `name`, in lower or upper case. As in curl, `host:port` means an HTTP proxy.
 * The error omits the value, which may contain a password.
 */
export function readProxyVariable(name: "http_proxy" | "https_proxy"): string | undefined {
  const value = process.env[name] ?? process.env[name.toUpperCase()];
  if (!value) return undefined;
  const url = value.includes("://") ? value : `http://${value}`;
  if (/^(https?|socks5?):/i.test(url) && URL.canParse(url)) return url;
  throw new SetupError(
    "invalidSetting",
    `${name.toUpperCase()} is not a valid proxy URL. Use a value such as http://proxy.example.com:3128.`,
  );
}

/**
 * Throws if `origin` is reached through SOCKS. undici opens such a tunnel itself, bypassing the certificate verifier.
 */
export function assertNoSocksProxy(origin: URL): void {
  const proxyUrl = findProxyUrl(origin);
  if (proxyUrl === undefined || /^https?:/i.test(proxyUrl)) return;
  throw new SetupError(
    "invalidSetting",
    `The pinned certificate of ${origin.host} can be verified only directly or through an HTTP proxy, but HTTPS_PROXY is a SOCKS proxy. Unset HTTPS_PROXY, or use upstream.tls.ca.`,
  );
}
