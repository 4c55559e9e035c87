/** Returns a function that calls `compute` on first use and caches the result, unless that is null or undefined. */
export function memoize<Value>(compute: () => Value): () => Value {
  let value: Value | undefined;
  return () => {
    value ??= compute();
    return value;
  };
}

/**
 * Returns a function that calls `compute` once per `key` object. `extraArgs` are not part of the cache key. A cached
 * value is garbage-collected with its key.
 */
export function memoizeByKey<Key extends object, ExtraArgs extends unknown[], Value>(
  compute: (key: Key, ...extraArgs: ExtraArgs) => Value,
): (key: Key, ...extraArgs: ExtraArgs) => Value {
  const valueByKey = new WeakMap<Key, Value>();
  return (key, ...extraArgs) => {
    if (!valueByKey.has(key)) valueByKey.set(key, compute(key, ...extraArgs));
    return valueByKey.get(key) as Value;
  };
}
