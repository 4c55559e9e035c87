export type TableRow = (string | number)[];

/** Prints `title` and a Markdown table with aligned columns. */
export function printTable(title: string, headers: string[], rows: TableRow[]): void {
  const lines = [headers, headers.map(() => "---"), ...rows.map((row) => row.map(formatCell))];
  const widths = headers.map((_, column) => Math.max(...lines.map((line) => line[column]?.length ?? 0)));
  console.log(`\n${title}\n`);
  for (const line of lines)
    console.log(`| ${widths.map((width, column) => (line[column] ?? "").padEnd(width)).join(" | ")} |`);
}

/** Rounds a number below 100 to three significant digits, and a larger one to an integer. */
function formatCell(cell: string | number): string {
  if (typeof cell === "string") return cell;
  return cell >= 100 ? Math.round(cell).toLocaleString("en") : String(Number(cell.toPrecision(3)));
}
