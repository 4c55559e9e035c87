import { createInterface } from "node:readline";
import { Writable } from "node:stream";

/**
 * Writes `question` to stderr, and returns the first line of stdin, or "" if there is none. With `isSecret`, input is
 * not echoed.
 */
export async function promptForInput(question: string, { isSecret = false } = {}): Promise<string> {
  // In terminal mode, readline echoes input to `output` instead of the terminal, and `output` discards it.
  const hidesInput = isSecret && Boolean(process.stdin.isTTY);
  const nullOutput = new Writable({ write: (_chunk, _encoding, callback) => callback() });
  const lineReader = createInterface({ input: process.stdin, output: nullOutput, terminal: hidesInput });
  process.stderr.write(question);
  try {
    for await (const line of lineReader) return line.trim();
    return "";
  } finally {
    lineReader.close();
    if (hidesInput || !process.stdin.isTTY) process.stderr.write("\n");
  }
}
