import { getErrorMessage, SetupError } from "../core/errors.ts";
import { selectProfile } from "../service/profiles/select-profile.ts";
import type { ProfileSettings, Settings } from "../settings/settings.ts";

/** Returns the profile that the argument `name` selects, or `undefined` if the settings define no profiles. */
export function resolveProfileArgument({ profiles }: Settings, name: string | undefined): ProfileSettings | undefined {
  if (profiles.length === 0) {
    if (name === undefined || name === "default") return undefined;
    throw new SetupError(
      "invalidUsage",
      `There is no profile "${name}": the settings define no profiles. Omit the name.`,
    );
  }
  try {
    return selectProfile(profiles, name, "the [profile] argument");
  } catch (error) {
    throw new SetupError("invalidUsage", getErrorMessage(error), { cause: error });
  }
}
