import { CallError } from "../../core/errors.ts";
import { truncateText } from "../../core/text/words.ts";

export const PROFILE_ARGUMENT = "_profile";

/**
 * Returns the one of `profiles` that `requestedName` matches, ignoring case: by its exact name, or else by a unique
 * substring. `requestedName` is optional if there is only one profile. Errors tell the caller to use `parameterHint`.
 */
export function selectProfile<NamedProfile extends { name: string }>(
  profiles: readonly NamedProfile[],
  requestedName: unknown,
  parameterHint = `the argument "${PROFILE_ARGUMENT}"`,
): NamedProfile {
  const formatRemedy = (candidates: readonly NamedProfile[]): string =>
    `Select one with ${parameterHint}: ${formatProfileNames(candidates)}.`;
  if (requestedName === undefined || requestedName === null || requestedName === "") {
    if (profiles.length === 1) return profiles[0] as NamedProfile;
    throw new CallError("profileRequired", `A profile is required. ${formatRemedy(profiles)}`);
  }
  if (typeof requestedName !== "string" && typeof requestedName !== "number")
    throw new CallError("unknownProfile", `The profile name must be a string. ${formatRemedy(profiles)}`);
  const searchText = String(requestedName).toLowerCase();
  const exactMatch = profiles.find(({ name }) => name.toLowerCase() === searchText);
  const matches = exactMatch ? [exactMatch] : profiles.filter(({ name }) => name.toLowerCase().includes(searchText));
  if (matches.length === 1) return matches[0] as NamedProfile;
  const quotedName = JSON.stringify(truncateText(String(requestedName), 100));
  throw new CallError(
    "unknownProfile",
    matches.length === 0
      ? `There is no profile ${quotedName}. ${formatRemedy(profiles)}`
      : `${quotedName} matches several profiles. ${formatRemedy(matches)}`,
  );
}

export function formatProfileNames(profiles: readonly { name: string }[]): string {
  return profiles.map(({ name }) => name).join(", ");
}
