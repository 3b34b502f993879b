// this.helpers in code: the ones for files. The others reach outside.
(function (/** @type {Kit} */ kit) {
  'use strict';
  const { Buffer } = kit.use('buffer');
  const MIME_TYPES = new Map(
    Object.entries({
      txt: 'text/plain', csv: 'text/csv', html: 'text/html', md: 'text/markdown', ics: 'text/calendar', json: 'application/json',
      xml: 'application/xml', pdf: 'application/pdf', zip: 'application/zip', png: 'image/png', jpg: 'image/jpeg', jpeg: 'image/jpeg',
      gif: 'image/gif', webp: 'image/webp', svg: 'image/svg+xml', mp3: 'audio/mpeg', wav: 'audio/wav', ogg: 'audio/ogg', mp4: 'video/mp4',
    }),
  );

  /** @param {number} bytes */
  function fileSize(bytes) {
    const power = bytes < 1e3 ? 0 : bytes < 1e6 ? 1 : 2;
    return `${Number((bytes / 1000 ** power).toPrecision(3))} ${['B', 'kB', 'MB'][power]}`;
  }

  /** @param {string} mimeType */
  function fileType(mimeType) {
    const exact = /** @type {Table} */ ({ 'application/json': 'json', 'text/html': 'html', 'application/pdf': 'pdf' })[mimeType];
    return exact ?? /^(image|audio|video|text)(?=\/)/.exec(mimeType)?.[0];
  }

  /** @type {(index: number, property: string | Table) => Table} */
  const fileOf = (index, property) =>
    (typeof property === 'object' ? property : kit.ask({ kind: 'input', pick: Math.trunc(index) || 0 })?.binary?.[property]) ??
    kit.fail(`The item has no file named "${property}"`);

  /** @type {(file: Table, bytes: Uint8Array) => Table} */
  const withContent = (file, bytes) => ({ ...file, data: Buffer.from(bytes).toString('base64'), fileSize: fileSize(bytes.length) });

  /** @type {Table<(...args: any[]) => Promise<any>>} */
  const helpers = {
    assertBinaryData: async (index, property) => fileOf(index, property),
    getBinaryDataBuffer: async (index, property) => Buffer.from(fileOf(index, property).data ?? '', 'base64'),
    setBinaryDataBuffer: async (file, bytes) => withContent(file, bytes),
    binaryToString: async (bytes, encoding) => Buffer.from(bytes).toString(encoding),
    async prepareBinaryData(bytes, path, givenType) {
      const fileName = path?.split('/').pop();
      const named = /\.(\w+)$/.exec(fileName ?? '')?.[1];
      const mimeType = givenType || MIME_TYPES.get(named?.toLowerCase() ?? 'txt') || kit.refuse(`the file type .${named} is not modelled`);
      const fileExtension = named ?? [...MIME_TYPES].find(([, type]) => type === mimeType)?.[0];
      return withContent({ mimeType, fileType: fileType(mimeType), fileExtension, fileName }, bytes);
    },
  };
  return kit.partial('this.helpers', kit.harden(helpers));
});
