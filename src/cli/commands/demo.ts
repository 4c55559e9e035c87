import { DATASET_END_DATE } from "../../demo/dataset.ts";
import { SAMPLE_ORGANIZATION } from "../../demo/sample-api.ts";
import { type SampleData, startSampleData } from "../../demo/sample-data.ts";
import { FINANCE_SPEC_PATH } from "../../package.ts";
import { startServer } from "../../server.ts";
import { applySettingsOverrides, loadSettings, type SettingsFlags } from "../../settings/load.ts";
import { isLoopback } from "../../settings/network-validation.ts";
import { resolveSettings, type Settings } from "../../settings/settings.ts";
import { waitForShutdownSignal } from "../shutdown-signal.ts";

export interface DemoCommandFlags extends Pick<SettingsFlags, "host" | "port" | "config"> {
  invoices: number;
  latency: number;
  quota?: number;
  oauth?: boolean;
  secondCompany?: boolean;
}

/** The addresses of a `SampleData`. */
interface DemoSources {
  api: { url: string };
  secondApi?: { url: string };
  filesDirectory?: string;
}

export async function runDemoCommand(flags: DemoCommandFlags): Promise<void> {
  const data = await startSampleData(
    {
      invoiceCount: flags.invoices,
      latencyMs: flags.latency,
      requestsPerMinute: flags.quota,
    },
    flags.secondCompany,
  );
  try {
    for (const api of [data.api, data.secondApi]) if (api) addNoProxyHost(api.url);
    const settings = await buildDemoSettings(flags, data);
    const server = await startServer(settings);
    const shutdownSignal = waitForShutdownSignal();
    console.log(formatStartupMessage(server.url, data, settings, flags.quota));
    await shutdownSignal;
    await server.close();
  } finally {
    await data.close();
  }
}

/**
 * Builds the settings for serving the sample APIs and files. No environment variable can select another API or supply a
 * real key. Only `chat` and `server.allowedOrigins` are read from the `config` file.
 */
export async function buildDemoSettings(
  { host, port, oauth, config }: Omit<DemoCommandFlags, "invoices" | "latency">,
  { api, secondApi, filesDirectory }: DemoSources,
  stateDir?: string,
): Promise<Settings> {
  const overrides = applySettingsOverrides({}, { host, port });
  const fileSettings = config === undefined ? undefined : await loadSettings({ config });
  const trustLocal = !oauth && isLoopback(overrides.server?.host ?? "127.0.0.1") && !overrides.server?.publicUrl;
  const settings = resolveSettings(
    {
      ...overrides,
      spec: FINANCE_SPEC_PATH,
      upstream: { url: api.url, auth: trustLocal ? { bearer: "demo" } : undefined },
      server: { allowedOrigins: fileSettings?.server.allowedOrigins, ...overrides.server },
      chat: fileSettings?.chat,
      auth: { mode: oauth ? "oauth" : "passthrough" },
      identity: { path: "/me" },
      roles: { controller: ["*", "files.*"], clerk: ["invoices.*"] },
      sql: { files: filesDirectory, filesOrganization: filesDirectory && SAMPLE_ORGANIZATION },
      profiles: secondApi && {
        north: { description: "The parent company", roles: ["controller", "clerk"] },
        south: {
          description: "Its subsidiary",
          roles: ["controller"],
          upstream: { url: secondApi.url, auth: { bearer: "demo" } },
        },
      },
    },
    { trustLocal, stateDir },
  );
  // `realm` replaces the API origin in the OAuth store key, because the port of the sample API changes with each start.
  return { ...settings, realm: "demo" };
}

/** Adds the host of `url` to `no_proxy`. Other hosts, such as a chat provider, still use the configured proxy. */
function addNoProxyHost(url: string): void {
  const noProxyHosts = process.env.no_proxy ?? process.env.NO_PROXY;
  if (noProxyHosts !== "*") process.env.no_proxy = [noProxyHosts, new URL(url).host].filter(Boolean).join(",");
}

function formatStartupMessage(
  url: string,
  { api, secondApi, filesDirectory }: SampleData,
  { trustLocal, auth }: Settings,
  quota?: number,
): string {
  const usesOAuth = auth.mode === "oauth";
  const headerOption = trustLocal || usesOAuth ? "" : ' --header "Authorization: Bearer demo"';
  // Inserts thousands separators.
  const invoiceCountText = String(api.dataset.invoices.length).replace(/\B(?=(\d{3})+$)/g, ",");
  return [
    `Vitrine serves the sample data (${invoiceCountText} invoices, up to ${DATASET_END_DATE}) at ${url}/mcp`,
    "",
    `  claude mcp add --transport http vitrine ${url}/mcp${headerOption}`,
    "",
    `Console:    ${url}/console`,
    `Sample API: ${api.url}${quota ? ` (${quota} requests a minute)` : ""}`,
    `Files:      ${filesDirectory} (files.bank_statement, files.budget and files.exchange_rates in SQL)`,
    ...(secondApi ? [`Profiles:   north, and south at ${secondApi.url}`] : []),
    usesOAuth
      ? 'Your client will open a consent page. Enter the key "demo" (controller) or "demo-clerk" (invoices only).'
      : trustLocal
        ? 'No token is needed. The bearer tokens "demo" (controller) and "demo-clerk" (invoices only) also work.'
        : 'Other machines may reach this server, so a token is required: "demo" (controller) or "demo-clerk".',
  ].join("\n");
}
