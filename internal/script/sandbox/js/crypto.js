// require('crypto'): hashes, HMACs and seeded randomness.
(function (/** @type {Kit} */ kit) {
  'use strict';
  const { Buffer } = kit.use('buffer');

  /**
   * @param {string} algorithm
   * @param {string} [hexKey] makes it an HMAC
   */
  function digester(algorithm, hexKey) {
    let hexData = '';
    return {
      update(/** @type {unknown} */ data, /** @type {unknown} */ encoding) {
        hexData += Buffer.from(data, encoding).toHex();
        return this;
      },
      digest(/** @type {string | undefined} */ encoding) {
        const hex = kit.host(hexKey === undefined ? 'hash' : 'hmac', String(algorithm), hexData, hexKey);
        const bytes = Buffer.from(hex || kit.refuse(`the hash ${algorithm} is not modelled`), 'hex');
        for (const form of hexKey === undefined ? [] : encoding ? [encoding] : ['hex', 'base64']) kit.host('digest', bytes.toString(form));
        return encoding ? bytes.toString(encoding) : bytes;
      },
    };
  }

  /** @param {number} count */
  const randomBytes = (count) => Buffer.alloc(count).map(() => Math.random() * 256);

  /** @type {Table<(...args: any[]) => any>} */
  const functions = {
    createHash: (algorithm) => digester(algorithm),
    createHmac: (algorithm, key) => digester(algorithm, Buffer.from(key).toHex()),
    hash: (algorithm, data, encoding = 'hex') => digester(algorithm).update(data, undefined).digest(encoding),
    randomBytes,
    randomInt: (low, high) => (high === undefined ? Math.floor(Math.random() * low) : low + Math.floor(Math.random() * (high - low))),
    randomUUID() {
      const bytes = randomBytes(16);
      bytes[6] = 0x40 | (bytes[6] & 0x0f);
      bytes[8] = 0x80 | (bytes[8] & 0x3f);
      return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    },
    timingSafeEqual(a, b) {
      if (!(a instanceof Uint8Array && b instanceof Uint8Array)) throw new TypeError('timingSafeEqual takes two buffers');
      if (a.length !== b.length) throw new RangeError('timingSafeEqual takes buffers of one length');
      return a.toHex() === b.toHex();
    },
  };
  return kit.partial('crypto', kit.harden(functions));
});
