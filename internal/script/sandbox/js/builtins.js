// Replaces the built-ins that read the machine, or that differ from Node.js.
(function (/** @type {Kit} */ kit) {
  'use strict';

  /**
   * @param {object} target
   * @param {Table & ThisType<any>} methods
   */
  function install(target, methods) {
    for (const [key, value] of Object.entries(methods)) {
      Object.defineProperty(target, key, { value, writable: true, configurable: true, enumerable: false });
    }
  }

  // Time stands still during a script, but for its timers. One that keeps
  // looking at the clock is waiting for it, so then each look takes 10 ms.
  const PATIENT_READS = 200_000;
  function now() {
    if (++kit.run.clockReads > PATIENT_READS) kit.run.waitedMs += 10;
    return kit.once('now', () => kit.ask({ kind: 'now' })) + kit.run.waitedMs;
  }

  const SystemDate = Date;
  const parseStandard = Date.parse;
  const STANDARD = /^(\d{4}|[+-]\d{6})-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d{3})?)?(Z|[+-]\d\d:\d\d)?)?$/;
  /** @param {unknown} text */
  const parse = (text) => (STANDARD.test(String(text)) ? parseStandard(String(text)) : kit.use('dateparse')(String(text)));

  /** @type {any} */
  const LogicalDate = function Date(/** @type {any[]} */ ...args) {
    if (!new.target) return new SystemDate(now()).toString();
    if (args.length === 0) args = [now()];
    else if (args.length === 1 && (typeof args[0] === 'string' || Array.isArray(args[0]))) args = [parse(args[0])];
    return Reflect.construct(SystemDate, args, new.target);
  };
  LogicalDate.prototype = SystemDate.prototype;
  install(LogicalDate, { now, parse, UTC: SystemDate.UTC });

  /** @param {() => string} write */
  const withZoneName = (write) =>
    /** @this {Date} */
    function () {
      return write.call(this).replace(/GMT\+0000$/, '$& (Coordinated Universal Time)');
    };
  install(SystemDate.prototype, {
    constructor: LogicalDate,
    toString: withZoneName(SystemDate.prototype.toString),
    toTimeString: withZoneName(SystemDate.prototype.toTimeString),
  });

  /** @type {[object, string][]} */
  const localized = [
    [SystemDate.prototype, 'toLocaleString'], [SystemDate.prototype, 'toLocaleDateString'],
    [SystemDate.prototype, 'toLocaleTimeString'], [Number.prototype, 'toLocaleString'], [BigInt.prototype, 'toLocaleString'],
  ];
  for (const [prototype, method] of localized) {
    install(prototype, {
      [method](/** @type {any} */ locales, /** @type {any} */ options) {
        return kit.use('intl').localize(prototype, method, this, locales, options);
      },
    });
  }
  const { repeat } = String.prototype;
  install(String.prototype, {
    // QuickJS throws the same error for a huge count as for a negative one.
    repeat(/** @type {number} */ count) {
      if (count >= 2 ** 31 && count < Infinity) kit.host('exhaust', 'a script builds a text that is too long');
      return repeat.call(this, count);
    },
    localeCompare(/** @type {unknown} */ other, /** @type {unknown} */ _locales, /** @type {Table | undefined} */ options) {
      return kit.host('compare', `${options?.numeric ? 'numeric' : ''} ${options?.sensitivity ?? ''}`, String(this), String(other));
    },
  });

  /** Returns the generator sfc32, started from the scope's seed. */
  function generator() {
    let [a, b] = kit.ask({ kind: 'seed' });
    let [c, counter] = [0x9e3779b9, 1];
    const next = () => {
      const sum = (a + b + counter++) | 0;
      a = b ^ (b >>> 9);
      b = (c + (c << 3)) | 0;
      c = (((c << 21) | (c >>> 11)) + sum) | 0;
      return sum >>> 0;
    };
    for (let i = 0; i < 12; i++) next();
    return next;
  }
  install(Math, {
    random() {
      const next = kit.once('random', generator);
      return ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
    },
  });

  for (let group = 1; group <= 9; group++) {
    Object.defineProperty(RegExp, `$${group}`, { get: () => kit.refuse(`RegExp.$${group} is not modelled`) });
  }

  // n8n makes no code from strings.
  function noCodeFromStrings() {
    throw new EvalError('Code generation from strings is not allowed');
  }
  noCodeFromStrings.prototype = Function.prototype;
  install(Function.prototype, { constructor: noCodeFromStrings });
  install(globalThis, { Date: LogicalDate, eval: noCodeFromStrings, Function: noCodeFromStrings });
});
