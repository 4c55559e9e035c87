/** A seeded pseudorandom generator. It uses only operations that IEEE 754 defines exactly, so it is portable. */
export interface SeededRandom {
  /** Returns a number in the range [0, 1). */
  nextFloat(): number;
  /** Returns an integer from `min` to `max`, inclusive. */
  nextInteger(min: number, max: number): number;
  /** Returns true with a probability of `percent` / 100. */
  nextBoolean(percent: number): boolean;
  pickItem<Item>(items: readonly Item[]): Item;
  /** Picks an item, with a strong bias toward the start of `items`. */
  pickSkewedItem<Item>(items: readonly Item[]): Item;
}

export function createSeededRandom(seed: number): SeededRandom {
  let state = seed;
  // The Park-Miller generator. The product stays below 2^53, so it is exact.
  const nextFloat = (): number => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  const getItemAtFraction = <Item>(items: readonly Item[], fraction: number): Item =>
    items[Math.floor(fraction * items.length)] as Item;
  return {
    nextFloat,
    nextInteger: (min, max) => min + Math.floor(nextFloat() * (max - min + 1)),
    nextBoolean: (percent) => nextFloat() * 100 < percent,
    pickItem: (items) => getItemAtFraction(items, nextFloat()),
    pickSkewedItem: (items) => getItemAtFraction(items, nextFloat() * nextFloat()),
  };
}
