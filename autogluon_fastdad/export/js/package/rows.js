// From a row's values to the runtime's packed cells. Any value but a number becomes text, which the runtime reads.

const names = metadata.columns.map((column) => column.name);
const inputs = metadata.columns.map((column) => column.input);
const nNumbers = inputs.filter((input) => input === "numbers").length;
const nStrings = inputs.filter((input) => input === "strings").length;
const hasZone = metadata.columns.map((column) => column.takes_zones && !column.unreadable_is_missing);
const DAY = 86_400_000; // in milliseconds
const WANTED = { numbers: "numbers", datetimes: "dates", strings: "single values" };
const encoder = new TextEncoder();
const warned = new Uint8Array(names.length);
let textEnd = layout.text;

function refusal(column, value, reason) {
  const shown = typeof value === "string" ? JSON.stringify(value) : Object.prototype.toString.call(value);
  const short = shown.length <= 60 ? shown : `${shown.slice(0, 57)}...`;
  return new RangeError(`Column ${JSON.stringify(names[column])} must hold ${WANTED[inputs[column]]}, not ${short}: ${reason}`);
}

// A Date is an instant, and only a column that had a zone in training holds instants. For any other, a Date has one clear
// meaning only at midnight: in UTC, as new Date("2024-06-01") makes it, or here, as new Date(2024, 5, 1) does.
function textOfDate(date, column) {
  const time = date.getTime();
  if (Number.isNaN(time)) throw refusal(column, date, "it is an invalid date");
  if (hasZone[column]) return date.toISOString();
  if (time % DAY === 0) return date.toISOString().split("T")[0];
  if (new Date(time).setHours(0, 0, 0, 0) === time) {
    const day = new Date(0);
    day.setUTCFullYear(date.getFullYear(), date.getMonth(), date.getDate());
    return day.toISOString().split("T")[0];
  }
  throw refusal(column, date, 'its clock time depends on a zone. Pass text as training had it, such as "2024-06-01 14:30"');
}

// A number is spelt as Python's readers spell it, with no exponent.
function textOf(value, column) {
  if (typeof value === "string") return value;
  if (value === null || value === undefined || value !== value) return null;
  if (value instanceof Date) return textOfDate(value, column);
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "number" && typeof value !== "bigint") throw refusal(column, value, "it is not a single value");
  if (inputs[column] === "datetimes") throw refusal(column, String(value), "a bare number has no unit");
  const text = String(value).replace("Infinity", "inf");
  return text.includes("e") ? value.toLocaleString("en-US", { useGrouping: false, maximumSignificantDigits: 21 }) : text;
}

// Returns the number of bytes, which now lie at textEnd.
function write(text, column) {
  let size = text.length;
  if (size <= metadata.max_text_bytes) {
    reserve(textEnd + 3 * size);
    const { bytes } = memory;
    let seen = 0;
    for (let at = 0; at < size; at++) seen |= bytes[textEnd + at] = text.charCodeAt(at);
    if (seen < 128) return size;
    if (/\p{Surrogate}/u.test(text)) throw refusal(column, text, "it is not valid Unicode");
    size = encoder.encodeInto(text, bytes.subarray(textEnd)).written;
  }
  if (size > metadata.max_text_bytes) throw refusal(column, text, "text may have at most 1,048,576 bytes");
  return size;
}

function pack(row, position) {
  if (position === 0) textEnd = layout.text;
  if (typeof row !== "object" || row === null || Array.isArray(row)) throw new TypeError("Each row must be an object");
  for (let column = 0; column < names.length; column++) {
    const value = row[names[column]];
    if (column < nNumbers && typeof value === "number") {
      memory.float64[layout.numbers + position * nNumbers + column] = value;
      continue;
    }
    if (value === undefined && !(names[column] in row)) {
      throw new RangeError(`The model needs the missing columns ${JSON.stringify(names.filter((name) => !(name in row)))}`);
    }
    const text = textOf(value, column);
    const size = text === null ? 0 : write(text, column);
    const address = text === null ? 0 : textEnd;
    if (inputs[column] === "strings") {
      const at = layout.strings + 2 * (position * nStrings + column - nNumbers);
      memory.words[at] = address;
      memory.words[at + 1] = size;
      textEnd += size;
    } else {
      const status = wasm.readCell(position, column, address, size);
      if (status) throw refusal(column, text, reasonFor(status));
    }
  }
}

// Each kind of warning is given once for a column.
function finish(status) {
  if (status) throw new RangeError(reasonFor(status));
  if (!wasm.takeNewNotes()) return;
  names.forEach((name, column) => {
    const fresh = memory.bytes[layout.notes + column] & ~warned[column];
    warned[column] |= fresh;
    for (const [bit, note] of Object.entries(NOTES)) if (fresh & bit) console.warn(`Column ${JSON.stringify(name)} ${note}`);
  });
}
