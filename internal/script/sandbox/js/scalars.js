// The methods that n8n adds to strings, numbers and booleans in expressions.
(function (/** @type {Kit} */ kit) {
  'use strict';
  const { fail } = kit;
  const bytesOf = (/** @type {string} */ text, encoding = 'utf8') => kit.use('buffer').Buffer.from(text, encoding);

  const HOST = String.raw`(?:[\w-]+\.)+(?:[a-z]{2,}|xn--[a-z\d]+)|localhost|\d{1,3}(?:\.\d{1,3}){3}`;
  const AFTER_HOST = String.raw`(?::\d+)?(?:[/?#]\S*)?$`;
  const WEB_ADDRESS = String.raw`(?:https?|ftp)://(?:${HOST})\S*`;
  const MAILBOX_WORD = String.raw`[^\s@"<>()[\]\\.,;:]+`;
  const EMAIL = String.raw`(?:${MAILBOX_WORD}(?:\.${MAILBOX_WORD})*|".+")@((?:[a-z\d-]+\.)+[a-z]{2,}|\[\d{1,3}(?:\.\d{1,3}){3}\])`;

  /** @type {(pattern: string, text: string) => RegExpExecArray | null} */
  const find = (pattern, text) => kit.once(pattern, () => new RegExp(pattern, 'i')).exec(text);

  /** @param {string} text */
  const isEmail = (text) => !text.includes(' ') && find(EMAIL, text) !== null;

  /** @param {string} text */
  const withoutCurrency = (text) => text.replace(/CHF|lei|zł|Kč|Ft|kr|kn|Rp|RM|[A-Z]{0,2}\p{Sc}|[LPQRS]/gu, '');

  /** @param {number} number */
  const valid = (number) => (Number.isNaN(number) ? fail('The text is not a number') : number);

  /** @type {(text: string, radix?: number) => number} */
  const toInt = (text, radix) => valid(parseInt(withoutCurrency(text), radix));

  /** @param {string} text */
  const toFloat = (text) => valid(text.includes(',') ? NaN : parseFloat(withoutCurrency(text)));

  /** @type {[RegExp, string][]} */
  const MARKDOWN = [
    [/^(\s*)(?:[-*+]|\d\.)\s+/gm, '$1'], // list markers
    [/\n==+/g, '\n'], // a heading's underline
    [/~~|```.*\n/g, ''], // strikes and fences
    [/<[\w\s='":(),;/.|-]+>/g, ''], // tags
    [/\[\^.+?\]|!\[.*?\][[(].*?[\])]/g, ''], // footnotes and images
    [/\[(.*?)\][[(].*?[\])]/g, '$1'], // links
    [/>/g, ''], // quotes
    [/^#{1,6}\s*([^#]*)#{0,6}/gm, '$1'], // headings
    [/([*_]{1,3})(\S.*?\S)\1/g, '$2'], // emphasis
    [/(```+|`)(.+?)\1/g, '$2'], // code
    [/\n\n+/g, '\n\n'],
  ];

  const MINOR_WORDS = /^(a|an|and|as|at|because|but|by|en|for|if|in|neither|nor|of|on|only|or|over|per|so|some|than|that|the|to|up|upon|vs?\.?|versus|via|when|with|without|yet)$/i;

  /** @param {string} text */
  const toTitleCase = (text) =>
    text.replace(/[^\s:–—-]+/g, (word, at) => {
      const inside = at > 0 && at + word.length < text.length;
      const isAddress = text[at + word.length] === ':' && /\S/.test(text[at + word.length + 1] ?? '');
      if (/.[A-Z]|.\../.test(word) || isAddress || (inside && MINOR_WORDS.test(word))) return word;
      return word.replace(/[a-z\d\u00c0-\u00ff]/i, (first) => first.toUpperCase());
    });

  /** @type {Table<string>} */
  const LATIN = {
    ß: 'ss', æ: 'ae', Æ: 'AE', œ: 'oe', Œ: 'OE', ø: 'o', Ø: 'O', đ: 'd', Đ: 'D', ł: 'l', Ł: 'L', ı: 'i',
    '‘': "'", '’': "'", '“': '"', '”': '"', '–': '-', '—': '--', '…': '...', '\u00a0': ' ',
  };

  /** @type {Extensions<string>} */
  const string = {
    isEmail, toInt, toWholeNumber: toInt, toFloat, toDecimalNumber: toFloat, toTitleCase,
    length: (text) => text.length,
    isEmpty: (text) => text === '',
    isNotEmpty: (text) => text !== '',
    isNumeric: (text) => !text.includes(' ') && !Number.isNaN(Number(text) + parseFloat(text)),
    isUrl: (text) => find(`^${WEB_ADDRESS}$`, text) !== null,
    isDomain: (text) => find(`^(?:${HOST})${AFTER_HOST}`, text) !== null,
    extractEmail: (text) => find(EMAIL, text)?.[0],
    extractUrl: (text) => find(WEB_ADDRESS, text)?.[0],
    extractDomain: (text) => find(isEmail(text) ? EMAIL : `^(?:(?:https?|ftp)://|mailto:|//)?(${HOST})${AFTER_HOST}`, text)?.[1],
    extractUrlPath(text) {
      const path = /^[a-z][a-z\d+.-]*:\/\/(?=.)[^/?#]*([^?#]*)/is.exec(text)?.[1];
      return path === '' ? '/' : path;
    },
    toNumber: (text) => valid(Number(withoutCurrency(text))),
    toBoolean: (text) => !['', 'false', 'no', '0'].includes(text.toLowerCase()),
    toJsonString: (text) => JSON.stringify(text),
    parseJson(text) {
      try {
        return JSON.parse(text);
      } catch {
        return fail('The text is not JSON');
      }
    },
    toDate(text) {
      const date = new Date(text);
      if (Number.isNaN(+date)) fail('The text is not a date');
      if (!text.includes(':')) date.setHours(0, 0, 0);
      return date;
    },
    toDateTime(text, format) {
      const dates = kit.use('dates');
      if (!format) return dates.fromText(text);
      return ['ms', 's', 'us', 'excel'].includes(format) ? dates.fromNumber(Number(text), format) : dates.luxon().DateTime.fromFormat(text, format);
    },
    hash(text, algorithm = 'md5') {
      const name = algorithm.toLowerCase();
      if (name === 'base64') return string.base64Encode(text);
      if (!/^(md5|sha(1|224|256|384|512|3))$/.test(name)) fail(`hash() does not know "${name}"`);
      return kit.host('hash', name === 'sha3' ? 'sha3-512' : name, kit.host('encodeUTF8', text));
    },
    base64Encode: (text) => bytesOf(text).toString('base64'),
    base64Decode: (text) => bytesOf(text, 'base64').toString(),
    urlEncode: (text, whole) => (whole ? encodeURI : encodeURIComponent)(text),
    urlDecode: (text, whole) => (whole ? decodeURI : decodeURIComponent)(text),
    quote: (text, mark = '"') => mark + text.replaceAll('\\', '\\\\').replaceAll(mark, () => `\\${mark}`) + mark,
    removeTags: (text) => text.replace(/<[^>]*>?/g, ''),
    removeMarkdown: (text) => MARKDOWN.reduce((plain, [pattern, kept]) => plain.replace(pattern, kept), text),
    toSnakeCase: (text) => text.toLowerCase().replace(/[ -]/g, '_').replace(/[!-/:-@[-^`{-~\u2000-\u206f\u2e00-\u2e7f]/g, ''),
    toSentenceCase: (text) => text.toLowerCase().replace(/[^.!?]+/g, (sentence) => sentence.replace(/\p{L}/u, (first) => first.toUpperCase())),
    replaceSpecialChars: (text) =>
      text.normalize('NFD').replace(/\p{M}/gu, '').replace(/[^\0-\x7f]/gu, (character) =>
        LATIN[character] ?? (/\p{Extended_Pictographic}/u.test(character) ? '?' : kit.refuse('replaceSpecialChars() outside the Latin alphabet is not modelled'))),
  };

  /** @param {number} number */
  const whole = (number) => (Number.isInteger(number) ? number : fail('Only a whole number is even or odd'));

  /** @type {Extensions<number>} */
  const number = {
    ceil: Math.ceil, floor: Math.floor, abs: Math.abs, isInteger: Number.isInteger,
    round: (value, places = 0) => Number(value.toFixed(places)),
    isEven: (value) => whole(value) % 2 === 0,
    isOdd: (value) => whole(value) % 2 !== 0,
    toBoolean: (value) => value !== 0,
    toInt: (value) => Number(value.toFixed(0)),
    toFloat: (value) => value,
    toDateTime: (value, unit) => kit.use('dates').fromNumber(value, unit),
    format(value, locales = 'en-US', options = {}) {
      try {
        return value.toLocaleString(locales, options);
      } catch {
        return String(value);
      }
    },
  };

  /** @type {Extensions<boolean>} */
  const boolean = { toBoolean: Boolean, toInt: Number, toFloat: Number, toNumber: Number, toDateTime: () => undefined };

  return { string, number, boolean };
});
