// n8n's variables, which expressions and code share. Each asks the scope only
// when it is used, and for no more than it needs.
(function (/** @type {Kit} */ kit) {
  'use strict';
  const { ask, once, fail, ALL, LAST, CURRENT } = kit;
  /** @type {Read} */
  const INPUT = { kind: 'input' };
  /** The values of Read.output that are no index. scope.go explains them. */
  const [USUAL, CONNECTED] = [-1, -2];

  /** @param {Read} read */
  const shared = (read) => once(JSON.stringify(read), () => ask(read));

  /**
   * @param {Read} source
   * @returns {Item[]}
   */
  const itemsOf = (source) => (source === INPUT && kit.run.isCode ? kit.use('code').input() : shared({ ...source, pick: ALL }));

  /**
   * Code may change an item and meet it again, so it takes items from one list.
   * @param {Read} source
   * @param {number} pick
   * @returns {Item | undefined}
   */
  const itemOf = (source, pick) => (kit.run.isCode ? itemsOf(source).at(pick === LAST ? -1 : pick) : shared({ ...source, pick }));

  /** @param {unknown} number */
  const whole = (number) => (Number.isSafeInteger(Number(number)) ? Number(number) : fail(`${number} is no index`));

  /** @param {unknown} number */
  const position = (number) => (whole(number) >= 0 ? whole(number) : fail(`${number} is no index`));

  /**
   * @param {string} name
   * @param {unknown} [output]
   * @param {unknown} [run]
   * @returns {Read}
   */
  function outputOf(name, output, run) {
    if (Number(output) < 0) throw new TypeError(`There is no output ${output}`);
    return { kind: 'output', name, output: whole(output ?? USUAL), run: whole(run ?? -1) };
  }

  /** @type {(name: string) => Read} */
  const connectedOutputOf = (name) => ({ ...outputOf(name), output: CONNECTED });

  /** @param {string} name */
  const describe = (name) => shared({ kind: 'node', name });

  /** @param {string} name */
  const variable = (name) => shared({ kind: 'variable', name });

  /**
   * @param {Read} source
   * @param {number} index
   * @returns {Item}
   */
  const requiredItem = (source, index) =>
    itemOf(source, index) ?? (kit.run.isCode && source === INPUT ? { json: undefined } : fail('There is no item at this position to read'));

  /** @param {Item} item */
  const binaryFacts = (item) =>
    Object.fromEntries(Object.entries(item.binary ?? {}).map(([name, { data, ...facts }]) => [name, facts]));

  /** @param {(key: string) => any} read */
  const lookup = (read) => new Proxy({}, { get: (_, key) => (typeof key === 'string' && key !== 'toJSON' ? read(key) : undefined) });

  /**
   * @param {string} name
   * @param {number} index
   */
  function nodeReference(name, index) {
    if (kit.run.isCode) describe(name);
    const paired = (/** @type {number} */ pick) => shared({ kind: 'paired', name, pick });
    return {
      get item() { return paired(index); },
      get isExecuted() { return describe(name).isExecuted; },
      get params() { return describe(name).params; },
      get context() { return describe(name).context ?? {}; },
      pairedItem: (/** @type {unknown} */ at) => paired(at === undefined ? index : position(at)),
      itemMatching: (/** @type {unknown} */ at) => paired(position(at)),
      first: (/** @type {unknown[]} */ ...where) => itemOf(outputOf(name, where[0], where[1]), 0),
      last: (/** @type {unknown[]} */ ...where) => itemOf(outputOf(name, where[0], where[1]), LAST),
      all: (/** @type {unknown[]} */ ...where) => itemsOf(outputOf(name, where[0], where[1])),
    };
  }

  /**
   * $node["name"] goes by position, not by pairing.
   * @param {string} name
   * @param {number} index
   */
  const legacyNode = (name, index) => ({
    get json() { return requiredItem(connectedOutputOf(name), index).json; },
    get data() { return this.json; },
    get binary() { return binaryFacts(requiredItem(connectedOutputOf(name), index)); },
    get context() { return describe(name).context ?? {}; },
    get runIndex() { return describe(name).runIndex; },
    get parameter() {
      return lookup((key) => {
        const value = describe(name).params?.[key];
        return ((/** @type {any} */ plain) => (plain?.[0] === '=' ? evaluate(plain.slice(1), index) : plain))(value?.__rl ? value.value : value);
      });
    },
  });

  /** $items() stops at the first item if the previous node executes once. */
  function legacyInput() {
    const previous = variable('$prevNode')?.name;
    return previous && describe(previous).executeOnce ? itemsOf(INPUT).slice(0, 1) : itemsOf(INPUT);
  }

  /**
   * @param {string} source
   * @param {number} pick
   */
  const evaluate = (source, pick) => ask({ kind: 'evaluate', name: source, pick });

  /** What a script saves here is for people to read, and no other node sees it. */
  function customData() {
    const saved = new Map();
    const refuse = () => kit.refuse('reading $execution.customData that another node may have set is not modelled');
    return {
      set: (/** @type {string} */ key, /** @type {unknown} */ value) => void saved.set(key, String(value)),
      setAll: (/** @type {Table} */ values) => Object.entries(values).forEach(([key, value]) => saved.set(key, String(value))),
      get: (/** @type {string} */ key) => saved.get(key) ?? refuse(),
      getAll: refuse,
    };
  }

  /**
   * @param {unknown} data
   * @param {unknown} query
   */
  function jmespath(data, query) {
    if (typeof data !== 'object' || typeof query !== 'string') fail('$jmespath takes an object and a query');
    return kit.use('jmespath').search(data, query);
  }

  /** @type {(key: unknown, description: unknown, type: unknown) => any} */
  const fromAI = (key, _description, type) =>
    ask({ kind: 'fromAI', name: typeof key === 'string' ? key : '', type: typeof type === 'string' ? type : '' });

  const luxon = () => kit.use('dates').luxon();
  const itemIndex = (/** @type {number} */ index) => (index === CURRENT ? ask({ kind: 'index' }) : index);

  /**
   * The variables as they are for the item at an index.
   * @type {Table<(index: number) => any>}
   */
  const makers = {
    $json: (index) => requiredItem(INPUT, index).json,
    $data: (index) => requiredItem(INPUT, index).json,
    $binary: (index) => binaryFacts(requiredItem(INPUT, index)),
    $thisItem: (index) => itemOf(INPUT, index),
    $input: (index) => ({
      get item() { return itemOf(INPUT, index); },
      get params() { return describe(variable('$prevNode').name).params; },
      get context() { return describe(variable('$prevNode').name).context ?? {}; },
      first: () => itemOf(INPUT, 0),
      last: () => itemOf(INPUT, LAST),
      all: () => itemsOf(INPUT),
    }),
    $: (index) => (/** @type {unknown} */ name) => nodeReference(String(name || variable('$prevNode')?.name), index),
    $node: (index) => lookup((name) => (describe(name), legacyNode(name, index))),
    $items: () => (/** @type {unknown[]} */ ...[name, output, run]) =>
      name === undefined ? legacyInput() : itemsOf(outputOf(String(name), output || 0, run)),
    $item: () => (/** @type {unknown} */ at) => lookup((name) => make(name, position(at))),
    $itemIndex: itemIndex,
    $position: itemIndex,
    $thisItemIndex: itemIndex,
    $thisRunIndex: () => variable('$runIndex'),
    $parameter: (pick) => lookup((name) => ask({ kind: 'parameter', name, pick })),
    $execution: () =>
      once('$execution', () => Object.defineProperty({ ...variable('$execution') }, 'customData', { value: customData() })),
    $evaluateExpression: (index) => (/** @type {unknown} */ source, /** @type {unknown} */ at) =>
      kit.run.program.mode === 'all' || kit.run.program.mode === 'each'
        ? fail('n8n does not offer $evaluateExpression in a Code node')
        : evaluate(String(source), at ? position(at) : index),
    $getPairedItem: () => () => kit.refuse('$getPairedItem is not modelled'),
    $fromAI: () => fromAI,
    $fromAi: () => fromAI,
    $fromai: () => fromAI,
    $jmespath: () => jmespath,
    $jmesPath: () => jmespath,
    $now: () => once('$now', () => luxon().DateTime.now()),
    $today: () => once('$today', () => luxon().DateTime.now().set({ hour: 0, minute: 0, second: 0, millisecond: 0 })),
    DateTime: () => luxon().DateTime,
    Duration: () => luxon().Duration,
    Interval: () => luxon().Interval,
  };
  kit.harden([fromAI, jmespath]);

  /**
   * @param {string} name
   * @param {number} index
   */
  const make = (name, index) => (Object.hasOwn(makers, name) ? makers[name](index) : name[0] === '$' ? variable(name) : undefined);

  return {
    make,
    /** The globals of code. Those that are not made here are made by code.js. */
    codeNames: [
      ...Object.keys(makers),
      ...`$env $vars $workflow $prevNode $runIndex $nodeVersion $nodeId $mode $secrets $resumeWebhookUrl $getWorkflowStaticData
        items item helpers require module global console fetch Buffer TextEncoder TextDecoder atob btoa URL URLSearchParams FormData
        structuredClone setTimeout setInterval setImmediate clearTimeout clearInterval clearImmediate getWorkflowStaticData
        getNodeParameter getBinaryData setBinaryData getBinaryDataAsync setBinaryDataAsync`.split(/\s+/),
    ],
  };
});
