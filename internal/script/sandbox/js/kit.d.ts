// Each .js file here is one function expression. The worker compiles nothing:
// run `go generate ./internal/script/sandbox` after a change.

/** "value" and "text" evaluate an expression; the others run a node's code. */
type Mode = 'value' | 'text' | 'all' | 'each' | 'function' | 'functionItem';

type Table<T = any> = Record<PropertyKey, T>;

/** Methods that n8n adds to one type; each takes its receiver first. */
type Extensions<T> = Record<string, (receiver: T, ...args: any[]) => any>;

/** A question for the scope: the read type of ../../read.go. */
interface Read {
  kind: string;
  name?: string;
  type?: string;
  output?: number;
  run?: number;
  pick?: number;
}

interface Item {
  json: any;
  binary?: Table;
  [key: string]: any;
}

interface Program {
  mode: Mode;
  source: string;
  /** Whether code goes on after an error. */
  keepGoing: boolean;
  /** Returns a new closure of the script, so that none keeps state. */
  instantiate(scope?: object): () => any;
}

/** All the state of one evaluation. */
interface Run {
  program: Program;
  isCode: boolean;
  /** The answers so far, as JSON, by question. */
  answers: Map<string, string>;
  /** Values made on first use, by key. */
  made: Map<unknown, any>;
  /** The variables that the script has read or assigned. */
  locals: Table;
  /** The item that code is run for, or Kit.CURRENT. */
  index: number;
  waitedMs: number;
  clockReads: number;
}

interface Host {
  (service: 'ask' | 'encodeUTF8' | 'decodeUTF8', text: string): string;
  (service: 'refuse' | 'exhaust' | 'digest' | 'locale', text: string): null;
  (service: 'hash' | 'hmac', algorithm: string, hexData: string, hexKey?: string): string;
  (service: 'offset', zone: string, milliseconds: string): number | null;
  (service: 'compare', flags: string, a: string, b: string): number;
}

/** What prelude.js gives every library. */
interface Kit {
  run: Run;
  host: Host;
  /** The values of Read.pick that are no index. */
  ALL: number;
  LAST: number;
  CURRENT: number;
  /** The built-in methods that the Intl package would have installed. */
  localeMethods: Map<object, Table>;
  /** Returns a library's exports, loading it on first use. */
  use(name: string): any;
  /** Asks the scope and returns a new copy of the answer. */
  ask(read: Read): any;
  /** Makes a value once in each evaluation. */
  once<T>(key: unknown, make: () => T): T;
  /** Freezes all that can be reached from a value that evaluations share. */
  harden<T>(value: T): T;
  /** Blocks the simulation, whether or not the script catches the error. */
  refuse(what: string): never;
  /** Throws the kind of error that fails a node from an expression. */
  fail(message: string): never;
  /** Returns an object on which any property that members lack is refused. */
  partial(name: string, members: Table): any;
  describeError(error: any): { name: string; message: string };
}

declare const __host: Host;
declare const __library: (name: string) => (kit: Kit) => any;

interface Uint8Array {
  toHex(): string;
  toBase64(options?: { alphabet?: string; omitPadding?: boolean }): string;
}

interface Uint8ArrayConstructor {
  fromHex(text: string): Uint8Array;
  fromBase64(text: string): Uint8Array;
}
