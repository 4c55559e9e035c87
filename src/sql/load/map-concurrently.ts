import { Semaphore } from "../../core/semaphore.ts";

/**
 * Maps `items` through `mapItem`, at most `maxConcurrency` at a time, and returns the results in input order.
 * After a failure it starts no further item, waits for those in flight, and throws the first error.
 */
export async function mapConcurrently<Item, Result>(
  items: Item[],
  maxConcurrency: number,
  mapItem: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const semaphore = new Semaphore(maxConcurrency);
  const results: Result[] = [];
  const errors: unknown[] = [];
  const runItem = async (item: Item, index: number): Promise<void> => {
    try {
      if (errors.length === 0) results[index] = await mapItem(item);
    } catch (error) {
      errors.push(error);
    }
  };
  await Promise.all(items.map((item, index) => semaphore.run(() => runItem(item, index))));
  if (errors.length > 0) throw errors[0];
  return results;
}
