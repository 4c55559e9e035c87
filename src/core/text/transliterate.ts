/**
 * ASCII replacements for letters that Unicode does not decompose into a Latin letter and an accent. Each entry is one
 * letter followed by its replacement.
 */
const TRANSLITERATIONS = new Map(
  `ßss æae œoe øo łl đd ðd þth ıi аa бb вv гg дd еe жzh зz иi іi єe кk лl мm нn оo пp рr сs тt уu фf хkh цts чch шsh
   щshch ъ ыy ь эe юyu яya`
    .split(/\s+/)
    .map((entry) => [entry.charAt(0), entry.slice(1)]),
);

/**
 * Transliterates `text` to ASCII: `Płatności` becomes `Platnosci`. A letter with no known replacement becomes a space.
 */
export function toAscii(text: string): string {
  if (!/[^ -~]/.test(text)) return text;
  return text.normalize("NFKD").replace(/[^ -~]/gu, (letter) => {
    if (/\p{Mark}/u.test(letter)) return "";
    const lowercaseLetter = letter.toLowerCase();
    const replacement = TRANSLITERATIONS.get(lowercaseLetter) ?? " ";
    return lowercaseLetter === letter ? replacement : replacement.charAt(0).toUpperCase() + replacement.slice(1);
  });
}
