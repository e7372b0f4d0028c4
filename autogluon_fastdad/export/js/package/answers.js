// The public functions. One row is an object, and many rows are an array of them.

const columns = [...names];
const classes = metadata.classes && [...metadata.classes];

const labels = metadata.classes && [...metadata.classes];
const keys = metadata.outputs.map(String);
const blank = Object.fromEntries(keys.map((key) => [key, 0]));

// `read` gets the view of the output's type, and the index at which a row's cells start.
function answering(name, read) {
  const output = metadata.named_outputs.findIndex((one) => one.name === name);
  const { type, width } = metadata.named_outputs[output];
  const start = layout.answers / memory[type].BYTES_PER_ELEMENT;
  return (rows, coverage) => {
    if (!Array.isArray(rows)) {
      pack(rows, 0);
      finish(wasm.answerRows(output, 1, coverage));
      return read(memory[type], start);
    }
    const answers = [];
    for (let first = 0; first < rows.length; first += layout.blockRows) {
      const n = Math.min(layout.blockRows, rows.length - first);
      for (let position = 0; position < n; position++) pack(rows[first + position], position);
      finish(wasm.answerRows(output, n, coverage));
      const cells = memory[type];
      for (let position = 0; position < n; position++) answers.push(read(cells, start + position * width));
    }
    return answers;
  };
}

const byKey = answering("values", (cells, at) => {
  const answer = { ...blank };
  for (let k = 0; k < keys.length; k++) answer[keys[k]] = cells[at + k];
  return answer;
});
const byClass = answering("class", (cells, at) => labels[cells[at]]);
const byValue = answering("values", (cells, at) => cells[at]);
const byColumn = answering("explanation", (cells, at) => {
  const pairs = names.map((name, column) => [name, cells[at + 1 + column]]);
  pairs.sort((first, second) => Math.abs(second[1]) - Math.abs(first[1]));
  return { base: cells[at], values: Object.fromEntries([...pairs, ...metadata.unread_columns.map((name) => [name, 0])]) };
});
const byBounds = answering("interval", (cells, at) => [cells[at], cells[at + 1]]);

const unusual = answering("unusual", (cells, at) => names.filter((_, column) => cells[at + column]));
const predict = labels ? byClass : metadata.quantile_levels ? byKey : byValue;

function predictProba(rows) {
  if (!labels) throw new TypeError(`A ${metadata.problem_type} model has no probabilities. Use predict.`);
  return byKey(rows);
}

function predictInterval(rows, coverage = 0.9) {
  if (metadata.why_no_intervals) throw new TypeError(metadata.why_no_intervals);
  if (typeof coverage !== "number") throw new TypeError("coverage must be a number from 0.5 to 0.99");
  const found = byBounds(rows, coverage);
  return Array.isArray(rows) ? [found.map(([low]) => low), found.map(([, high]) => high)] : found;
}

function explain(rows) {
  const found = byColumn(rows);
  return Array.isArray(rows) ? { base: found.map((one) => one.base), values: found.map((one) => one.values) } : found;
}
