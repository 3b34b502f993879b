// The methods that n8n adds to arrays and objects in expressions.
(function (/** @type {Kit} */ kit) {
  'use strict';
  const { fail } = kit;
  const { entries, fromEntries, keys } = Object;

  /** @type {(value: unknown) => boolean} */
  const isContainer = (value) => typeof value === 'object' && value !== null;

  /**
   * Returns a text that is the same for deeply equal values, whatever their key order.
   * @param {any} value
   * @returns {string}
   */
  function identity(value) {
    if (!isContainer(value) || value.toJSON) return typeof value + JSON.stringify(String(value?.toJSON?.() ?? value));
    return Array.isArray(value) ? `[${value.map(identity)}]` : `{${keys(value).sort().map((key) => identity(key) + identity(value[key]))}}`;
  }

  /** @type {(list: any[], ...fields: string[]) => any[]} */
  function unique(list, ...fields) {
    const seen = new Set();
    return list.filter((member) => {
      const key = identity(fields.length && isContainer(member) ? fields.map((field) => member[field]) : member);
      return !seen.has(key) && seen.add(key);
    });
  }

  /** @type {(other: any) => any[]} */
  const array = (other) => (Array.isArray(other) ? other : fail('The argument must be an array'));

  /** @type {(list: any[]) => number[]} */
  const numbers = (list) => (list.every((member) => typeof member === 'number') ? list : fail('The array must hold only numbers'));

  /** @type {(list: any[]) => number} */
  const sum = (list) => numbers(list).reduce((total, number) => total + number, 0);

  /** @type {(list: any[], other: any, wanted: boolean) => any[]} */
  function byMembership(list, other, wanted) {
    const members = new Set(array(other).map(identity));
    return unique(list.filter((member) => members.has(identity(member)) === wanted));
  }

  /** @param {any} value */
  const hasContent = (value) => value != null && value !== '' && value !== 'nil' && !(isContainer(value) && keys(value).length === 0);

  /**
   * A nested array becomes an object, as it does in n8n.
   * @type {(value: any) => any}
   */
  const compacted = (value) =>
    isContainer(value) ? fromEntries(entries(value).filter(([, member]) => hasContent(member)).map(([key, member]) => [key, compacted(member)])) : value;

  /**
   * Joins two objects; the first one's members win and come first.
   * @type {(first: any, second: any) => Table}
   */
  const filledIn = (first, second) => ({ ...first, ...second, ...first });

  /** @type {(object: Table, part: unknown, wanted: boolean) => Table} */
  function byContent(object, part, wanted) {
    if (typeof part !== 'string' || part === '') return fail('The argument must be a text that is not empty');
    return fromEntries(entries(object).filter(([, member]) => (typeof member === 'string' && member.includes(part)) === wanted));
  }

  /** @type {(list: any[], size: any) => any[][]} */
  const chunk = (list, size) =>
    typeof size === 'number' && size > 0
      ? Array.from({ length: Math.ceil(list.length / size) }, (_, i) => list.slice(i * size, (i + 1) * size))
      : fail('chunk() takes a size above 0');

  const nothing = () => undefined;
  /** @type {Extensions<any>} */
  const common = {
    isEmpty: (value) => keys(value).length === 0,
    isNotEmpty: (value) => keys(value).length > 0,
    toJsonString: (value) => JSON.stringify(value),
    toInt: nothing, toFloat: nothing, toBoolean: nothing, toDateTime: nothing,
  };

  return {
    /** @type {Extensions<any[]>} */
    array: {
      ...common, unique, removeDuplicates: unique, sum, chunk,
      first: (list) => list[0],
      last: (list) => list.at(-1),
      reverse: (list) => list.toReversed(),
      append: (list, ...more) => [...list, ...more],
      randomItem: (list) => list[Math.floor(Math.random() * list.length)],
      min: (list) => Math.min(...numbers(list)),
      max: (list) => Math.max(...numbers(list)),
      average: (list) => (list.length ? sum(list) / list.length : 0),
      compact: (list) => list.filter(hasContent).map(compacted),
      union: (list, other) => unique([...list, ...array(other)]),
      difference: (list, other) => byMembership(list, other, false),
      intersection: (list, other) => byMembership(list, other, true),
      pluck: (list, ...fields) =>
        fields.length === 0
          ? list
          : list.filter(isContainer).flatMap((member) => {
              const found = keys(member).filter((key) => fields.includes(key)).map((key) => member[key]);
              return found.length > 1 ? [found] : found;
            }),
      smartJoin: (list, keyField, valueField) =>
        [keyField, valueField].every((field) => field && typeof field === 'string')
          ? fromEntries(list.filter((row) => isContainer(row) && keyField in row && valueField in row).map((row) => [row[keyField], row[valueField]]))
          : fail('smartJoin() takes the names of two fields'),
      renameKeys(list, ...names) {
        if (names.length === 0 || names.length % 2) fail('renameKeys() takes pairs of an old and a new name');
        /** @type {(row: Table, pair: string[]) => Table} */
        const renamed = (row, [from, to]) => (Object.hasOwn(row, from) ? without({ ...row, [to]: row[from] }, from) : row);
        return list.map((row) => (isContainer(row) ? chunk(names, 2).reduce(renamed, { ...row }) : row));
      },
      merge: (list, other) =>
        other === undefined
          ? list.filter((member) => isContainer(member) && !Array.isArray(member)).reduce(filledIn, {})
          : Object.assign({}, ...array(other).map((second, i) => (typeof list[i] === 'object' && typeof second === 'object' ? filledIn(list[i], second) : {}))),
      mergeIntoObject: (list, other) =>
        Object.assign({}, ...Array.from({ length: Math.max(list.length, array(other).length) }, (_, i) =>
          filledIn(isContainer(list[i]) && list[i], isContainer(other[i]) && other[i]))),
    },
    /** @type {Extensions<Table>} */
    object: {
      ...common, compact: compacted, removeField: without,
      keys: (object) => keys(object),
      values: (object) => Object.values(object),
      hasField: (object, name) => name in object,
      removeFieldsContaining: (object, part) => byContent(object, part, false),
      keepFieldsContaining: (object, part) => byContent(object, part, true),
      urlEncode: (object) => String(new (kit.use('url').URLSearchParams)(entries(object))),
    },
  };

  /**
   * @param {Table} object
   * @param {string} name
   */
  function without(object, name) {
    const { [name]: _, ...rest } = object;
    return rest;
  }
});
