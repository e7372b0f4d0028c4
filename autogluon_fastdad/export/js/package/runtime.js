// The compiled model, with views of its memory and the few functions of a C library that it needs.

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

function decoded(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

const wasm = new WebAssembly.Instance(new WebAssembly.Module(decoded(CODE)), { env }).exports;
const memory = {};
renewViews();
for (const [address, base64] of DATA) memory.bytes.set(decoded(base64), address);

const layout = layoutAt(wasm.start());

// `numbers` and `strings` are indices into the views of their own types. The other places are in bytes.
function layoutAt(address) {
  const [blockRows, numbers, strings, answers, notes, text] = memory.words.subarray(address / 4);
  return { blockRows, numbers: numbers / 8, strings: strings / 4, answers, notes, text };
}

// A named output is read through the view that has the name of its type.
function renewViews() {
  const { buffer } = wasm.memory;
  memory.bytes = memory.uint8 = new Uint8Array(buffer);
  memory.words = new Uint32Array(buffer);
  memory.int32 = new Int32Array(buffer);
  memory.float32 = new Float32Array(buffer);
  memory.float64 = new Float64Array(buffer);
}

function reserve(end) {
  if (end <= memory.bytes.length) return;
  wasm.memory.grow(Math.ceil((end - memory.bytes.length) / PAGE_BYTES));
  renewViews();
}

function reasonFor(status) {
  return stringAt(wasm.errorMessage(status));
}
