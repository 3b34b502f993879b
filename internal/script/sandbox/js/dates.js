// Luxon, set to the workflow's time zone, and the methods that n8n adds to dates.
(function (/** @type {Kit} */ kit) {
  'use strict';
  const { fail } = kit;
  const library = kit.use('luxon');
  const { DateTime, Duration, IANAZone, FixedOffsetZone, SystemZone, Settings } = library;

  // Asking Go for offsets keeps most scripts from loading Intl, and is faster.
  // Go knows a zone only by its exact spelling.
  const [isValidZone, offset] = [IANAZone.isValidZone, IANAZone.prototype.offset];
  IANAZone.isValidZone = (/** @type {string} */ name) => kit.host('offset', name, '0') !== null || isValidZone(name);
  IANAZone.prototype.offset = function (/** @type {number} */ milliseconds) {
    return kit.host('offset', this.name, String(Math.floor(milliseconds))) ?? offset.call(this, milliseconds);
  };
  Settings.defaultLocale = 'en-US';
  kit.harden([
    library, FixedOffsetZone.utcInstance, SystemZone.instance,
    Duration.fromMillis(0).matrix, Duration.fromMillis(0, { conversionAccuracy: 'longterm' }).matrix,
    Object.getOwnPropertyNames(DateTime).filter((name) => /^(DATE|TIME)/.test(name)).map((name) => DateTime[name]),
  ]);

  /** Returns Luxon, with nothing left in its caches from another evaluation. */
  const luxon = () =>
    kit.once('luxon', () => {
      Settings.resetCaches();
      Settings.defaultZone = kit.ask({ kind: 'zone' });
      return library;
    });

  /** @param {string} text */
  function fromText(text) {
    for (const read of ['fromISO', 'fromHTTP', 'fromRFC2822', 'fromSQL']) {
      const parsed = luxon().DateTime[read](text.trim(), { setZone: true });
      if (parsed.isValid) return parsed;
    }
    const milliseconds = Date.parse(text.trim());
    return Number.isNaN(milliseconds) ? fail('The text is not a date') : DateTime.fromMillis(milliseconds);
  }

  /** @param {number} number */
  function fromNumber(number, unit = 'ms') {
    const EXCEL_DAYS_BEFORE_1970 = 25569;
    const milliseconds = /** @type {Table} */ ({ ms: number, s: number * 1000, us: number / 1000, excel: (number - EXCEL_DAYS_BEFORE_1970) * 86400 * 1000 })[unit];
    return luxon().DateTime.fromMillis(milliseconds ?? fail('toDateTime() takes "ms", "s", "us" or "excel"'));
  }

  /** @param {any} date a DateTime or a Date; anything else is invalid */
  const toDateTime = (date) => (date?.isLuxonDateTime ? date : luxon().DateTime.fromJSDate(date));

  /** @param {any} date a DateTime or a Date; anything else throws */
  const toMilliseconds = (date) => (date.isLuxonDateTime ? date.toMillis() : date.getTime());

  /**
   * Changes a Date or DateTime and keeps its class.
   * @type {(date: any, change: (dateTime: any) => any) => any}
   */
  const changed = (date, change) => (date.isLuxonDateTime ? change(date) : change(toDateTime(date)).toJSDate());

  /** @param {string} unit */
  const singular = (unit) =>
    /** @type {Table} */ ({ ms: 'millisecond', sec: 'second', secs: 'second', min: 'minute', mins: 'minute', hr: 'hour', hrs: 'hour' })[unit] ??
    String(unit).replace(/s$/, '');

  /** @param {any[]} args a duration, or an amount and its unit */
  const duration = (args) => (args.length === 1 ? args[0] : { [singular(args[1] ?? 'minutes')]: args[0] ?? 0 });

  /** @type {Extensions<any>} */
  const extensions = {
    beginningOf: (date, unit = 'week') => changed(date, (dateTime) => dateTime.startOf(singular(unit))),
    endOfMonth: (date) => changed(date, (dateTime) => dateTime.endOf('month')),
    plus: (date, ...args) => changed(date, (dateTime) => dateTime.plus(duration(args))),
    minus: (date, ...args) => changed(date, (dateTime) => dateTime.minus(duration(args))),
    extract: (date, part = 'week') =>
      part === 'yearDayNumber' ? toDateTime(new Date(toMilliseconds(date))).toUTC().ordinal : toDateTime(date).get(part === 'week' ? 'weekNumber' : singular(part)),
    format: (date, format, options) => toDateTime(date).toFormat(format, { ...options }),
    isBetween(date, ...ends) {
      if (ends.length !== 2) fail('isBetween() takes two dates');
      const times = ends.map((end) => (typeof end === 'string' ? Date.parse(end) : typeof end === 'object' && end ? +end : NaN));
      return times.some(Number.isNaN) ? undefined : Math.min(...times) < +date && +date < Math.max(...times);
    },
    isDst: (date) => toDateTime(date).isInDST,
    isInLast: (date, amount = 0, unit = 'minutes') => +luxon().DateTime.now().minus(duration([amount, unit])) <= +date && +date <= Date.now(),
    isWeekend: (date) => toDateTime(date).weekday > 5,
    diffTo(date, other, unit = 'days') {
      const units = [unit].flat().length ? [unit].flat() : ['days'];
      if (!units.every((name) => /^(millisecond|second|minute|hour|day|week|month|year)s?$|^quarters$/.test(name))) fail(`"${unit}" is no unit of time`);
      const difference = date.diff(typeof other === 'string' ? fromText(other) : toDateTime(other), units);
      return units.length > 1 ? difference.toObject() : difference.as(units[0]);
    },
    diffToNow: (date, unit) => extensions.diffTo(date, luxon().DateTime.now(), unit),
    toDateTime,
    toInt: toMilliseconds,
    toFloat: toMilliseconds,
    toBoolean: () => undefined,
    isEmpty: () => false,
    isNotEmpty: () => true,
  };
  return { luxon, fromText, fromNumber, extensions };
});
