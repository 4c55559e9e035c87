/** The entry point of the process that parses one file. It receives the bytes, and opens no file itself. */
import { type FileParseRequest, parseFile } from "./parse-file.ts";

process.once("message", async (request: FileParseRequest) => {
  process.send?.(await parseFile(request));
});
// A listener keeps the process alive until the server, which has then received the whole result, ends it.
process.on("disconnect", () => process.exit());
