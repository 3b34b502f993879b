// Node.js's Buffer and the text codecs.
(function (/** @type {Kit} */ kit) {
  'use strict';

  /** @param {Iterable<number>} codes */
  const fromCodes = (codes) => Array.from(codes, (code) => String.fromCharCode(code)).join('');

  /** @param {string} text */
  function fromBase64(text) {
    const clean = text.split('=')[0].replaceAll('-', '+').replaceAll('_', '/').replace(/[^A-Za-z0-9+/]/g, '');
    return Uint8Array.fromBase64(clean.length % 4 === 1 ? clean.slice(0, -1) : clean);
  }

  /** @param {string} text */
  const fromLatin1 = (text) => Uint8Array.from(text.split(''), (character) => character.charCodeAt(0));

  /** @typedef {{ read(text: string): Uint8Array, write(bytes: Uint8Array): string }} Codec */
  /** @type {Table<Codec>} */
  const CODECS = {
    utf8: { read: (text) => Uint8Array.fromHex(kit.host('encodeUTF8', text)), write: (bytes) => kit.host('decodeUTF8', bytes.toHex()) },
    hex: { read: (text) => Uint8Array.fromHex(text.slice(0, text.search(/[^0-9a-f]|$/i) & ~1)), write: (bytes) => bytes.toHex() },
    base64: { read: fromBase64, write: (bytes) => bytes.toBase64() },
    base64url: { read: fromBase64, write: (bytes) => bytes.toBase64({ alphabet: 'base64url', omitPadding: true }) },
    latin1: { read: fromLatin1, write: fromCodes },
    ascii: { read: fromLatin1, write: (bytes) => fromCodes(new Uint8Array(bytes).map((byte) => byte & 0x7f)) },
    utf16le: {
      read: (text) => new Uint8Array(Uint16Array.from(text.split(''), (unit) => unit.charCodeAt(0)).buffer),
      write: (bytes) => fromCodes(new Uint16Array(new Uint8Array(bytes).buffer, 0, bytes.length >> 1)),
    },
  };

  /** @param {unknown} encoding */
  function codec(encoding) {
    const name = String(encoding || 'utf8').toLowerCase().replaceAll('-', '').replace(/^(binary|iso88591)$/, 'latin1').replace('ucs2', 'utf16le');
    if (!Object.hasOwn(CODECS, name)) throw new TypeError(`Unknown encoding: ${encoding}`);
    return CODECS[name];
  }

  class Bytes extends Uint8Array {}

  /** @type {(value: any, encodingOrOffset?: any, length?: number) => any} */
  function from(value, encodingOrOffset, length) {
    if (typeof value === 'string') return new Bytes(codec(encodingOrOffset).read(value));
    if (value instanceof ArrayBuffer) return new Bytes(value, encodingOrOffset, length);
    if (value?.type === 'Buffer' && Array.isArray(value.data)) return new Bytes(value.data);
    if (typeof value?.length !== 'number') throw new TypeError(`A Buffer is made from a string, an array or a buffer, not from ${typeof value}`);
    return new Bytes(value);
  }

  /** @type {(size: number, fill?: any, encoding?: string) => any} */
  const alloc = (size, fill = 0, encoding) => from(new ArrayBuffer(size)).fill(fill, 0, size, encoding);

  /** @type {(a: Uint8Array, b: Uint8Array) => number} */
  const compare = (a, b) => Number(a.toHex() > b.toHex()) - Number(a.toHex() < b.toHex());

  /** @type {Table<(this: any, ...args: any[]) => any>} */
  const methods = {
    /** @this {any} */
    toString(/** @type {any[]} */ ...[encoding, start, end]) { return codec(encoding).write(this.subarray(start, end)); },
    toJSON() { return { type: 'Buffer', data: [...this] }; },
    slice(start, end) { return this.subarray(start, end); },
    equals(other) { return compare(this, other) === 0; },
    compare(other) { return compare(this, other); },
    includes(value, offset) { return this.indexOf(value, offset) >= 0; },
    /** @this {any} */
    indexOf(value, offset = 0) {
      const wanted = fromCodes(from(typeof value === 'number' ? [value] : value));
      return fromCodes(this).indexOf(wanted, offset < 0 ? this.length + offset : offset);
    },
    /** @this {any} */
    fill(value, start = 0, end, encoding) {
      end ??= this.length;
      if (typeof value === 'number') return Uint8Array.prototype.fill.call(this, value, start, end);
      const pattern = from(value, encoding);
      for (let i = start; i < end; i++) this[i] = pattern[(i - start) % pattern.length];
      return this;
    },
    /** @this {any} */
    copy(target, at = 0, start = 0, end) {
      const part = this.subarray(start, Math.min(end ?? this.length, start + target.length - at));
      target.set(part, at);
      return part.length;
    },
    write(text, ...args) {
      const [at = 0, length] = args.filter((arg) => typeof arg === 'number');
      return from(text, args.find((arg) => typeof arg === 'string')).copy(this, at, 0, length);
    },
  };
  const NUMBER_TYPES = { UInt8: 'Uint8', Int8: 'Int8', UInt16: 'Uint16', Int16: 'Int16', UInt32: 'Uint32', Int32: 'Int32', BigUInt64: 'BigUint64', BigInt64: 'BigInt64', Float: 'Float32', Double: 'Float64' };
  for (const [name, type] of Object.entries(NUMBER_TYPES)) {
    const view = (/** @type {Uint8Array} */ bytes) => /** @type {Table} */ (new DataView(bytes.buffer, bytes.byteOffset, bytes.length));
    for (const order of name.endsWith('8') ? [''] : ['BE', 'LE']) {
      methods[`read${name}${order}`] = /** @this {Uint8Array} */ function (at = 0) { return view(this)[`get${type}`](at, order === 'LE'); };
      methods[`write${name}${order}`] = function (value, at = 0) {
        view(this)[`set${type}`](at, value, order === 'LE');
        return at + Number(type.replace(/\D/g, '')) / 8;
      };
    }
  }
  for (const [name, value] of Object.entries(methods)) Object.defineProperty(Bytes.prototype, name, { value });

  /** @type {any} */
  const Buffer = function (/** @type {any} */ value, /** @type {any} */ encoding) {
    return typeof value === 'number' ? alloc(value) : from(value, encoding);
  };
  Buffer.prototype = Bytes.prototype;
  Object.assign(Buffer, {
    from, alloc, allocUnsafe: alloc, compare,
    isBuffer: (/** @type {unknown} */ value) => value instanceof Bytes,
    byteLength: (/** @type {unknown} */ value, /** @type {unknown} */ encoding) => from(value, encoding).length,
    concat(/** @type {Uint8Array[]} */ parts, length = parts.reduce((sum, part) => sum + part.length, 0)) {
      const joined = alloc(length);
      parts.reduce((at, part) => at + methods.copy.call(part, joined, at), 0);
      return joined;
    },
  });

  return kit.harden({
    Buffer,
    TextEncoder: class {
      encode(text = '') { return CODECS.utf8.read(String(text)); }
    },
    TextDecoder: class {
      constructor(encoding = 'utf-8') { this.encoding = encoding; }
      decode(bytes = new Uint8Array()) { return from(bytes).toString(this.encoding).replace(/^\ufeff/, ''); }
    },
    atob: (/** @type {unknown} */ text) => fromCodes(Uint8Array.fromBase64(String(text))),
    btoa(/** @type {unknown} */ text) {
      if (/[^\0-\xff]/.test(String(text))) throw new Error('Invalid character');
      return fromLatin1(String(text)).toBase64();
    },
  });
});
