// Results that are kept, since most changes of the page leave them as they are.

/**
 * The result for each object.
 * @template {object} Key
 * @template Result
 * @param {(key: Key) => Result} compute
 * @returns {(key: Key) => Result}
 */
export function once(compute) {
  const results = new WeakMap();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key);
  };
}

/**
 * The result for the last arguments.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...parts: Arguments) => Result} compute
 * @returns {(...parts: Arguments) => Result}
 */
export function remembering(compute) {
  /** @type {{key: string, result: Result} | undefined} */
  let last;
  return (...parts) => {
    const key = JSON.stringify(parts);
    if (last?.key !== key) last = { key, result: compute(...parts) };
    return last.result;
  };
}
