// The compiled model, with views of its memory and the few functions of a C library that it needs.
import { binary } from "./model.js";

const PAGE_BYTES = 65536;
const decoder = new TextDecoder();

function stringAt(address) {
  return decoder.decode(memory.bytes.subarray(address, memory.bytes.indexOf(0, address)));
}

function frexp(value, address) {
  let exponent = value === 0 ? 0 : Math.floor(Math.log2(Math.abs(value))) + 1;
  if (value !== 0 && Math.abs(value) < 2 ** (exponent - 1)) exponent -= 1; // the logarithm was rounded up
  memory.words[address / 4] = exponent;
  return value / 2 ** exponent;
}

const env = {
  exp: Math.exp,
  expf: Math.exp,
  log: Math.log,
  sinh: Math.sinh,
  frexp,
  ldexp: (value, exponent) => value * 2 ** exponent,
  strtod: (address) => Number(stringAt(address)),
};

const encoded = atob(binary);
const code = new Uint8Array(encoded.length);
for (let at = 0; at < code.length; at++) code[at] = encoded.charCodeAt(at);
export const wasm = (await WebAssembly.instantiate(code, { env })).instance.exports;

export const memory = {};
renewViews();
const start = wasm.start() / 4;
const [blockRows, numbers, strings, outputs, explanation, notes, text] = memory.words.subarray(start, start + 7);
// Each is an index into the view of its own type.
export const layout = {
  blockRows,
  numbers: numbers / 8,
  strings: strings / 4,
  outputs: outputs / 4,
  explanation: explanation / 8,
  notes,
  text,
};

function renewViews() {
  const { buffer } = wasm.memory;
  memory.bytes = new Uint8Array(buffer);
  memory.words = new Uint32Array(buffer);
  memory.floats = new Float32Array(buffer);
  memory.doubles = new Float64Array(buffer);
}

export function reserve(end) {
  if (end <= memory.bytes.length) return;
  wasm.memory.grow(Math.ceil((end - memory.bytes.length) / PAGE_BYTES));
  renewViews();
}

export function reasonFor(status) {
  return stringAt(wasm.errorMessage(status));
}
