/**
 * Returns the entry of `settingsByPath`, whose keys are dotted field paths, for the column at `path`.
 * `nestedPath` is that of the child table that has the column, if any.
 */
export function findColumnSetting<Setting>(
  settingsByPath: Record<string, Setting>,
  nestedPath: string | undefined,
  path: string[],
): Setting | undefined {
  const fullPath = [nestedPath ?? [], path].flat().join("_").toLowerCase();
  return Object.entries(settingsByPath).find(([key]) => key.replaceAll(".", "_").toLowerCase() === fullPath)?.[1];
}
