// URL and URLSearchParams, for addresses with an ASCII host.
(function (/** @type {Kit} */ kit) {
  'use strict';
  const { Buffer } = kit.use('buffer');
  const DEFAULT_PORTS = new Map([['http:', '80'], ['https:', '443'], ['ws:', '80'], ['wss:', '443'], ['ftp:', '21']]);

  /** @param {string} text */
  const decodeForm = (text) =>
    text.replaceAll('+', ' ').replace(/(%[0-9a-f]{2})+/gi, (escapes) => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString());

  /** @type {(text: string, unsafe: RegExp) => string} */
  const percentEncode = (text, unsafe) => text.replace(unsafe, (run) => Buffer.from(run).toHex().toUpperCase().replace(/../g, '%$&'));

  /** @param {string} text */
  const encodeForm = (text) => percentEncode(text, /[^\w*.\- ]+/g).replaceAll(' ', '+');

  class URLSearchParams {
    /** @type {string[][]} */
    #pairs;

    constructor(/** @type {any} */ from = '') {
      const pairs =
        typeof from === 'object' && from
          ? Symbol.iterator in from ? [...from] : Object.entries(from)
          : String(from).replace(/^\?/, '').split('&').filter(Boolean).map((pair) => `${pair}${pair.includes('=') ? '' : '='}`.split(/=(.*)/s).map(decodeForm));
      this.#pairs = pairs.map(([name, value]) => [String(name), String(value)]);
    }

    get size() { return this.#pairs.length; }
    getAll(/** @type {unknown} */ name) { return this.#pairs.filter(([key]) => key === String(name)).map(([, value]) => value); }
    get(/** @type {unknown} */ name) { return this.getAll(name)[0] ?? null; }
    has(/** @type {unknown} */ name) { return this.getAll(name).length > 0; }
    append(/** @type {unknown} */ name, /** @type {unknown} */ value) { this.#pairs.push([String(name), String(value)]); }
    delete(/** @type {unknown} */ name) { this.#pairs = this.#pairs.filter(([key]) => key !== String(name)); }
    set(/** @type {unknown} */ name, /** @type {unknown} */ value) {
      const at = this.#pairs.findIndex(([key]) => key === String(name));
      this.delete(name);
      this.#pairs.splice(at < 0 ? this.size : at, 0, [String(name), String(value)]);
    }
    sort() { this.#pairs.sort(([a], [b]) => Number(a > b) - Number(a < b)); }
    forEach(/** @type {Function} */ visit) { this.#pairs.forEach(([key, value]) => visit(value, key, this)); }
    keys() { return this.#pairs.map(([key]) => key).values(); }
    values() { return this.#pairs.map(([, value]) => value).values(); }
    entries() { return this.#pairs.map((pair) => [...pair]).values(); }
    [Symbol.iterator]() { return this.entries(); }
    toString() { return this.#pairs.map((pair) => pair.map(encodeForm).join('=')).join('&'); }
  }

  /** @param {string} path */
  function withoutDots(path) {
    const kept = [];
    for (const segment of path.replace(/\/\.\.?$/, '$&/').split('/').slice(1)) {
      if (segment === '..') kept.pop();
      else if (segment !== '.') kept.push(segment);
    }
    return `/${kept.join('/')}`;
  }

  /** @type {(address: string, base: URL) => string} */
  function resolve(address, base) {
    if (address.startsWith('//')) return base.protocol + address;
    if (address.startsWith('/')) return base.origin + address;
    if (address.startsWith('?')) return base.origin + base.pathname + address;
    if (address === '' || address.startsWith('#')) return base.origin + base.pathname + base.search + address;
    return base.origin + base.pathname.replace(/[^/]*$/, '') + address;
  }

  class URL {
    // The query keeps its spelling until searchParams changes it.
    #query = { text: '', parsed: '' };
    searchParams = new URLSearchParams();

    constructor(/** @type {unknown} */ input, /** @type {unknown} */ base = undefined) {
      let address = String(input).trim().replace(/[\t\n\r]/g, '');
      if (base !== undefined && !/^[a-z][a-z0-9+.-]*:/i.test(address)) address = resolve(address, new URL(base));
      const [, scheme, authority, path = '', query = '', fragment = ''] =
        /^([a-z][a-z0-9+.-]*:)(?:\/\/([^/?#]*))?([^?#]*)(\?[^#]*)?(#.*)?$/is.exec(address) ?? [];
      const [, username = '', password = '', host, port = ''] =
        /^(?:([^:]*)(?::(.*))?@)?(\[.*\]|[^\s:<>^|%@]*)(?::(\d*))?$/.exec(authority ?? '') ?? [];
      this.protocol = scheme?.toLowerCase();
      const special = DEFAULT_PORTS.has(this.protocol);
      if (!scheme || host === undefined || (special && !host) || Number(port) > 65535) throw new TypeError('Invalid URL');
      if (/[^ -~]/.test(host)) kit.refuse('a URL with a host outside ASCII is not modelled');
      this.username = username;
      this.password = password;
      this.hostname = special ? host.toLowerCase() : host;
      this.port = port === DEFAULT_PORTS.get(this.protocol) ? '' : port;
      this.pathname = percentEncode(special ? withoutDots(path) : path, /[^!-~]+|["<>^`{}]/g);
      this.search = query;
      this.hash = fragment === '#' ? '' : percentEncode(fragment, /[^!-~]+|["<>`]/g);
    }

    static canParse(/** @type {unknown} */ input, /** @type {unknown} */ base) {
      try {
        return Boolean(new URL(input, base));
      } catch {
        return false;
      }
    }

    get search() {
      const current = String(this.searchParams);
      const text = current === this.#query.parsed ? this.#query.text : current;
      return text && `?${text}`;
    }
    set search(query) {
      this.searchParams = new URLSearchParams(String(query));
      this.#query = { text: percentEncode(String(query).replace(/^\?/, ''), /[^!-~]+|["'<>]/g), parsed: String(this.searchParams) };
    }
    get host() { return this.port ? `${this.hostname}:${this.port}` : this.hostname; }
    get origin() { return DEFAULT_PORTS.has(this.protocol) ? `${this.protocol}//${this.host}` : 'null'; }
    get href() {
      const user = this.username && `${this.username}${this.password && `:${this.password}`}@`;
      return `${this.protocol}${this.host && `//${user}${this.host}`}${this.pathname}${this.search}${this.hash}`;
    }
    toString() { return this.href; }
    toJSON() { return this.href; }
  }

  return kit.harden({ URL, URLSearchParams });
});
