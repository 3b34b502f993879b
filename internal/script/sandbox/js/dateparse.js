// Reads the dates outside the standard's format as Node.js does, with UTC as
// the local zone. QuickJS accepts and rejects different ones.
(function () {
  'use strict';
  const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
  const ZONE_HOURS = new Map(
    Object.entries({ z: 0, ut: 0, utc: 0, gmt: 0, edt: -4, est: -5, cdt: -5, cst: -6, mdt: -6, mst: -7, pdt: -7, pst: -8 }),
  );
  const NEARLY_STANDARD = /^(\d{4})(?:-(\d\d)(?:-(\d\d))?)?(?:T(\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?(?:Z|([+-])(\d\d):?(\d\d))?)?$/i;
  const TOKEN = /(\d+):(\d+)(?::(\d+)(?:\.(\d+))?)?|(\d+)|([a-z_\u0080-\uffff]+)|\([^)]*\)?|([+-])/g;

  /** @param {string | undefined} digits */
  const milliseconds = (digits = '') => Number(digits.padEnd(3, '0').slice(0, 3));

  /**
   * @param {number[]} date year, month and day
   * @param {number[]} time hour, minute, second and millisecond
   * @param {number} offsetMinutes
   */
  function compose([year, month, day], [hour, minute, second, millisecond], offsetMinutes) {
    const timeFits = hour === 24 ? minute + second + millisecond === 0 : hour < 24 && minute < 60 && second < 60;
    if (!timeFits || !(month >= 1 && month <= 12 && day >= 1 && day <= 31)) return NaN;
    const date = new Date(0);
    date.setUTCFullYear(year, month - 1, day);
    return date.setUTCHours(hour, minute - offsetMinutes, second, millisecond);
  }

  /**
   * Tells year, month and day apart: a first number that can be a day is no year.
   * @param {number[]} numbers
   * @param {number} namedMonth 0 if the text names none
   */
  function arrange([first, second = 1, third = 1], namedMonth) {
    const yearFirst = first < 1 || first > 31;
    let date = yearFirst ? [first, second, third] : [third, first, second];
    if (namedMonth) date = yearFirst ? [first, namedMonth, second] : [second, namedMonth, first];
    if (date[0] < 100) date[0] += date[0] < 50 ? 2000 : 1900;
    return date;
  }

  /** @param {string} text */
  function parseLoosely(text) {
    const numbers = [];
    let [month, offset, sign, halfDay, utc] = [0, 0, 0, -1, false];
    let time;
    for (const [, hour, minute, second, fraction, digits, word, mark] of text.toLowerCase().matchAll(TOKEN)) {
      const started = numbers.length > 0 || time;
      if (sign && (hour || digits)) {
        const compact = Number(digits);
        offset = sign * (hour ? +hour * 60 + +minute : digits.length > 2 ? Math.trunc(compact / 100) * 60 + (compact % 100) : compact * 60);
        sign = 0;
      } else if (hour) {
        if (time) return NaN;
        time = [+hour, +minute, +(second ?? 0), milliseconds(fraction)];
      } else if (digits) {
        if (numbers.push(Number(digits)) > 3) return NaN;
      } else if (mark) {
        if (time || utc) sign = mark === '+' ? 1 : -1;
        else if (mark === '+' && started) return NaN;
      } else if (!word) {
        continue;
      } else if (time && (word === 'am' || word === 'pm')) {
        halfDay = word === 'pm' ? 12 : 0;
      } else if (MONTHS.includes(word.slice(0, 3))) {
        month = MONTHS.indexOf(word.slice(0, 3)) + 1;
      } else if (started && ZONE_HOURS.has(word)) {
        offset = 60 * Number(ZONE_HOURS.get(word));
        utc = offset === 0;
      } else if (started || new RegExp(`${word}\\d`, 'i').test(text)) {
        // Other words may only come first, and apart from the first number.
        return NaN;
      }
    }
    if (numbers.length === 0 || (time && halfDay >= 0 && time[0] > 12)) return NaN;
    if (time && halfDay >= 0) time[0] = (time[0] % 12) + halfDay;
    return compose(arrange(numbers, month), time ?? [0, 0, 0, 0], offset);
  }

  return (/** @type {string} */ text) => {
    const match = NEARLY_STANDARD.exec(text);
    if (!match) return parseLoosely(text);
    const [, year, month = 1, day = 1, hour = 0, minute = 0, second = 0, fraction, sign, zoneHour = 0, zoneMinute = 0] = match;
    const offset = (sign === '-' ? -1 : 1) * (+zoneHour * 60 + +zoneMinute);
    return compose([+year, +month, +day], [+hour, +minute, +second, milliseconds(fraction)], offset);
  };
});
