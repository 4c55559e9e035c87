import type { SecretFieldMatcher } from "../core/json/secret-fields.ts";
import type { Catalog } from "../namespaces/endpoint.ts";
import type { Settings } from "../settings/settings.ts";
import type { Upstream } from "./upstream.ts";

/** The dependencies needed to send requests to one API and to parse its responses. */
export interface ApiClient {
  settings: Settings;
  catalog: Catalog;
  upstream: Upstream;
  secretNames: SecretFieldMatcher;
}
