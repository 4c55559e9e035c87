/** The light or dark theme. The user's choice is kept in `localStorage`, which a browser may refuse to provide. */
const THEME_STORAGE_KEY = "vitrine.theme";

export function restoreTheme(): void {
  try {
    const theme = localStorage.getItem(THEME_STORAGE_KEY);
    if (theme) document.documentElement.dataset.theme = theme;
  } catch {
    // The system's theme applies.
  }
}

export function toggleTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  try {
    localStorage.setItem(THEME_STORAGE_KEY, dataset.theme);
  } catch {
    // The theme lasts until a reload.
  }
}
