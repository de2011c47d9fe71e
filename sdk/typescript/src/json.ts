const numeral = /^(-?)(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/;

/** A number with more digits than a `number` holds. Arithmetic on it throws, rather than rounds. */
export class Decimal {
  constructor(readonly text: string) {
    if (!numeral.test(text)) throw new TypeError(`${JSON.stringify(text)} is not a number as JSON writes one.`);
    Object.freeze(this);
  }

  toString(): string {
    return this.text;
  }

  valueOf(): never {
    throw new TypeError(`${this.text} would be rounded as a number. Use its text.`);
  }
}

/** A JSON value. A number that a `number` cannot hold is a `bigint` if it is whole, and else a `Decimal`. */
export type Json = null | boolean | string | number | bigint | Decimal | Json[] | { [key: string]: Json };

/** Spells equal numbers alike. */
function normal(text: string): string | undefined {
  const [, sign = "", whole, fraction = "", exponent = "0"] = numeral.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const digits = (whole + fraction).replace(/^0+/, "");
  const kept = digits.replace(/0+$/, "");
  return kept === "" ? "0" : `${sign}${kept}e${Number(exponent) - fraction.length + digits.length - kept.length}`;
}

function exact(text: string): number | bigint | Decimal {
  const value = Number(text);
  if (Math.abs(value) <= Number.MAX_SAFE_INTEGER && normal(String(value)) === normal(text)) return value;
  return /^-?\d+$/.test(text) ? BigInt(text) : new Decimal(text);
}

/** `JSON.parse`, but no number changes its value. */
export function parse(text: string): Json {
  const plain = JSON.parse(text) as Json;
  // A number that would change is put in a marked string, and the text is parsed again.
  const mark = crypto.randomUUID();
  let inString = false;
  const marked = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    return inString || token === '"' || typeof exact(token) === "number" ? token : `"${mark}${token}"`;
  });
  if (marked.length === text.length) return plain;
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === "string" && value.startsWith(mark) ? exact(value.slice(mark.length)) : value,
  ) as Json;
}

export function isPlain(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/**
 * `JSON.stringify`, with `bigint` and `Decimal`. It throws on what JSON would change, such as
 * NaN, a Map or a Date, and on a whole `number` so large that it may have been rounded.
 */
export function stringify(value: unknown): string {
  return write(value, "value", true);
}

/** Writes a result, where a class or a rounded number is better recorded than left out. */
export function stringifyResult(value: unknown): string {
  return write(value, "result", false);
}

function write(value: unknown, at: string, strict: boolean, depth = 0): string {
  if (depth > 64) throw new TypeError(`${at} is nested more than 64 deep, or holds itself.`);
  if (typeof value === "bigint" || value instanceof Decimal) return value.toString();
  if (strict && typeof value === "number" && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
    throw new TypeError(`${at} is ${value}, which a number does not hold exactly. Use a bigint or a Decimal.`);
  }
  if (value === null || ["string", "number", "boolean"].includes(typeof value)) return JSON.stringify(value);
  if (Array.isArray(value)) {
    return `[${Array.from(value, (item, i) => write(item, `${at}[${i}]`, strict, depth + 1)).join(",")}]`;
  }
  if (!isPlain(value)) {
    if (strict) throw new TypeError(`${at} is not JSON. Use plain objects, arrays, strings, numbers, booleans and null.`);
    if (typeof value !== "object") return "null";
    if ("toJSON" in value) return JSON.stringify(value);
  }
  const members = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .map(([key, member]) => `${JSON.stringify(key)}:${write(member, `${at}.${key}`, strict, depth + 1)}`);
  return `{${members.join(",")}}`;
}

/** Gives each number in `permitted` the type that it has in `proposed`, which the function expects. */
export function typedLike(proposed: unknown, permitted: unknown): unknown {
  if (Array.isArray(proposed) && Array.isArray(permitted)) {
    return permitted.map((item, i) => typedLike(proposed[Math.min(i, proposed.length - 1)], item));
  }
  if (isPlain(proposed) && isPlain(permitted)) {
    return Object.fromEntries(Object.entries(permitted).map(([key, value]) => [key, typedLike(proposed[key], value)]));
  }
  if (typeof permitted !== "number" && typeof permitted !== "bigint" && !(permitted instanceof Decimal)) return permitted;
  if (proposed instanceof Decimal) return new Decimal(permitted.toString());
  if (typeof proposed === "bigint") return BigInt(permitted.toString());
  if (typeof proposed === "number" && typeof permitted !== "number") {
    throw new RangeError(`Not run: the permitted ${permitted.toString()} does not fit in a number.`);
  }
  return permitted;
}
