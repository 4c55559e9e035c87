import { escapeControlCharacters } from "../../core/text/words.ts";
import { startServer } from "../../server.ts";
import type { Profile } from "../../service/profiles/profile.ts";
import { loadSettings, type SettingsFlags } from "../../settings/load.ts";
import { isLoopback } from "../../settings/network-validation.ts";
import { MAX_LISTED_TOOLS } from "../../tools/discovery/discovery-tools.ts";
import { waitForShutdownSignal } from "../shutdown-signal.ts";

export async function runServeCommand(flags: SettingsFlags): Promise<void> {
  const settings = await loadSettings(flags);
  const server = await startServer(settings);
  const shutdownSignal = waitForShutdownSignal();
  const requiresBearerToken = settings.auth.mode === "passthrough" && !settings.trustLocal;
  console.log(`Vitrine serves ${formatProfileSummary(server.service.profiles.all)} at ${server.url}/mcp\n`);
  console.log(
    `  claude mcp add --transport http vitrine ${server.url}/mcp${requiresBearerToken ? ' --header "Authorization: Bearer YOUR_TOKEN"' : ""}\n`,
  );
  const toolCount = Math.max(...server.service.profiles.all.map(({ api }) => api?.catalog.endpoints.length ?? 0));
  if (toolCount > MAX_LISTED_TOOLS && settings.tools.discovery === "list") {
    console.log(
      `${toolCount} tools are more than many clients accept. Set tools.discovery: search, or add ?discovery=search to the URL.\n`,
    );
  }
  if (!isLoopback(settings.server.host) && !settings.server.publicUrl) {
    server.service.recorder.log.warn(
      "Only requests with a loopback Host header are served. Set server.publicUrl to the URL that clients use.",
    );
  }
  await shutdownSignal;
  await server.close();
}

function formatProfileSummary(profiles: Profile[]): string {
  const catalog = profiles.find(({ isDefault }) => isDefault)?.api?.catalog;
  if (!catalog) return `the profiles ${profiles.map(({ name }) => name).join(", ")}`;
  return `${catalog.endpoints.length} tools for ${escapeControlCharacters(catalog.spec.title)}`;
}
