export { Client, type ClientOptions, type RequestOptions } from "./client.js";
export type * from "./decision.js";
export * from "./errors.js";
export { govern, type CallOptions, type Governed, type GovernOptions } from "./govern.js";
export { Decimal, parse, stringify, type Json } from "./json.js";
