import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type SampleApi, type SampleApiOptions, startSampleApi } from "./sample-api.ts";
import { generateSampleFiles } from "./sample-files.ts";

/** Everything that the demo serves. */
export interface SampleData {
  api: SampleApi;
  /** The API of a smaller company, whose ids are the same as those of the first. */
  secondApi?: SampleApi;
  /** A temporary directory with the files of the first company. */
  filesDirectory: string;
  close(): Promise<void>;
}

const SECOND_COMPANY_SEED = 20_250_101;

/** Starts the sample API with `options`, and a second one if `hasSecondCompany`, and writes the sample files. */
export async function startSampleData(options: SampleApiOptions, hasSecondCompany = false): Promise<SampleData> {
  const filesDirectory = await mkdtemp(join(tmpdir(), "vitrine-demo-"));
  const api = await startSampleApi(options);
  for (const [name, content] of Object.entries(generateSampleFiles(api.dataset)))
    await writeFile(join(filesDirectory, name), content);
  const invoiceCount = Math.ceil(api.dataset.invoices.length / 3);
  const secondApi = hasSecondCompany
    ? await startSampleApi({ ...options, invoiceCount, seed: SECOND_COMPANY_SEED })
    : undefined;
  return {
    api,
    secondApi,
    filesDirectory,
    async close() {
      await Promise.all([api.close(), secondApi?.close(), rm(filesDirectory, { recursive: true, force: true })]);
    },
  };
}
