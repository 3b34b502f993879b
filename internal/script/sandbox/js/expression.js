// Evaluates the JavaScript of one pair of double braces, as rewrite.go left it.
(function (/** @type {Kit} */ kit) {
  'use strict';
  const { fail } = kit;
  const variables = kit.use('variables');
  const words = (/** @type {string} */ text) => new Set(text.split(/\s+/));

  // An expression sees only these globals. The blanked ones are empty objects,
  // and any other name is undefined rather than an error.
  const VISIBLE = words(`Object Array String Number Boolean Symbol BigInt Date RegExp Math JSON Map Set WeakMap WeakSet Intl
    Error TypeError SyntaxError EvalError RangeError ReferenceError URIError Infinity NaN isFinite isNaN parseFloat parseInt
    encodeURI encodeURIComponent decodeURI decodeURIComponent ArrayBuffer DataView Int8Array Uint8Array Uint8ClampedArray
    Int16Array Uint16Array Int32Array Uint32Array Float32Array Float64Array BigInt64Array BigUint64Array`);
  const BLANKED = words(`document global window globalThis self alert prompt confirm eval setTimeout setInterval setImmediate
    queueMicrotask Function require module Buffer fetch XMLHttpRequest Promise WebAssembly Reflect Proxy escape unescape process`);

  const average = (/** @type {number[]} */ ...numbers) => kit.use('collections').array.average(numbers);
  const not = (/** @type {unknown} */ value) => !value;

  /** @type {Table} */
  const functions = kit.harden({
    __proto__: null,
    min: Math.min, $min: Math.min, max: Math.max, $max: Math.max, average, $average: average, not, $not: not,
    $ifEmpty(/** @type {any[]} */ ...args) {
      if (args.length !== 2) fail('$ifEmpty takes a value and a fallback');
      const [value, fallback] = args;
      return value == null || value === '' || (typeof value === 'object' && Object.keys(value).length === 0) ? fallback : value;
    },
    numberList: (/** @type {number} */ from, /** @type {number} */ to) =>
      Array.from({ length: Math.abs(to - from) + 1 }, (_, i) => from + (from < to ? i : -i)),
    zip: (/** @type {any} */ keys, /** @type {any} */ values) =>
      Array.isArray(keys) && Array.isArray(values) && keys.length === values.length
        ? Object.fromEntries(keys.map((key, i) => [key, values[i]]))
        : fail('zip takes two arrays of one length'),
    __identity: (/** @type {unknown} */ value) => value,
    __key: (/** @type {any} */ key) =>
      typeof key !== 'number' && typeof key !== 'symbol' && (key in Object.prototype || key === 'prototype')
        ? fail(`n8n does not let an expression read a property named "${key}"`)
        : key,
    __extend(/** @type {any} */ receiver, /** @type {string} */ name, /** @type {boolean} */ optional, /** @type {unknown} */ guard) {
      if (guard == null) return undefined;
      const method = findMethod(receiver, name);
      if (method || optional) return { [name]: method };
      return { [name]: () => fail(`${name}() does not apply to ${receiver == null ? receiver : `this ${typeof receiver}`}`) };
    },
  });

  /** @param {unknown} value */
  const isTimestamp = (value) => typeof value === 'string' && value.length === 24 && value.endsWith('Z') && new Date(value).toJSON() === value;

  /**
   * @param {any} value
   * @returns {Extensions<any> | undefined}
   */
  function extensionsOf(value) {
    if (Array.isArray(value)) return kit.use('collections').array;
    if (value instanceof Date || value?.isLuxonDateTime) return kit.use('dates').extensions;
    if (typeof value === 'object') return value ? kit.use('collections').object : undefined;
    return typeof value === 'function' || value === undefined ? undefined : kit.use('scalars')[typeof value];
  }

  /**
   * An extension wins over the value's own method of the same name.
   * @param {any} receiver
   * @param {string} name
   * @returns {((...args: any[]) => any) | undefined}
   */
  function findMethod(receiver, name) {
    // n8n looks among the methods of dates for such a text, but hands them the text, which they take for an invalid date.
    const asDate = isTimestamp(receiver) && name !== 'toDate' && name !== 'toDateTime';
    const extension = (asDate ? kit.use('dates').extensions : extensionsOf(receiver))?.[name];
    if (extension) return (...args) => extension(receiver, ...args);
    if (receiver && typeof receiver[name] === 'function') return (...args) => receiver[name](...args);
    if (name === 'isEmpty' || name === 'isNotEmpty') return () => !receiver === (name === 'isEmpty');
    return undefined;
  }

  /** @param {string} name */
  function resolve(name) {
    if (VISIBLE.has(name)) return /** @type {Table} */ (globalThis)[name];
    return BLANKED.has(name) ? {} : (functions[name] ?? variables.make(name, kit.CURRENT));
  }

  const newScope = (/** @type {Table} */ locals) =>
    new Proxy(locals, {
      has: () => true,
      get: (_, name) => (typeof name === 'symbol' ? undefined : name in locals ? locals[name] : (locals[name] = resolve(name))),
    });

  /** @param {any} value */
  function encode(value) {
    if (kit.run.program.mode === 'text') return { value: value || value === 0 || value === false ? `${value}` : '' };
    if (typeof value === 'function') fail('The expression gives a function; call it with ()');
    // JSON has no NaN, infinity or negative zero.
    if (typeof value === 'number') return { number: Object.is(value, -0) ? '-0' : String(value) };
    return { value: typeof value === 'bigint' ? String(value) : value };
  }

  function evaluate() {
    try {
      return kit.run.program.instantiate(newScope(kit.run.locals))();
    } catch (error) {
      // n8n turns every error but its own into undefined.
      if (String(error?.name).startsWith('Expression')) throw error;
      return undefined;
    }
  }

  return {
    start() {
      try {
        return JSON.stringify(encode(evaluate()));
      } catch (error) {
        return JSON.stringify({ error: kit.describeError(error) });
      }
    },
  };
});
