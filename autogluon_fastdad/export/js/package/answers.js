// The public functions. One row is an object, and many rows are an array of them.

const columns = [...names];
const classes = metadata.classes && [...metadata.classes];

const labels = metadata.classes && [...metadata.classes];
const keys = metadata.outputs.map(String);
const blank = Object.fromEntries(keys.map((key) => [key, 0]));

function byKey(position) {
  const answer = { ...blank };
  for (let k = 0; k < keys.length; k++) answer[keys[k]] = memory.floats[layout.outputs + position * keys.length + k];
  return answer;
}

const byClass = (position) => labels[wasm.classIndex(position)];
const byValue = (position) => memory.floats[layout.outputs + position];
const prediction = labels ? byClass : metadata.quantile_levels ? byKey : byValue;

function answer(rows, read) {
  if (!Array.isArray(rows)) {
    pack(rows, 0);
    finish(wasm.predictRows(1));
    return read(0);
  }
  const answers = [];
  for (let first = 0; first < rows.length; first += layout.blockRows) {
    const n = Math.min(layout.blockRows, rows.length - first);
    for (let position = 0; position < n; position++) pack(rows[first + position], position);
    finish(wasm.predictRows(n));
    for (let position = 0; position < n; position++) answers.push(read(position));
  }
  return answers;
}

function predict(rows) {
  return answer(rows, prediction);
}

function predictProba(rows) {
  if (!labels) throw new TypeError(`A ${metadata.problem_type} model has no probabilities. Use predict.`);
  return answer(rows, byKey);
}

function explainRow(row) {
  pack(row, 0);
  finish(wasm.explainRow());
  const pairs = names.map((name, column) => [name, memory.doubles[layout.explanation + 1 + column]]);
  pairs.sort((first, second) => Math.abs(second[1]) - Math.abs(first[1]));
  const values = Object.fromEntries([...pairs, ...metadata.unread_columns.map((name) => [name, 0])]);
  return { base: memory.doubles[layout.explanation], values };
}

function explain(rows) {
  if (!Array.isArray(rows)) return explainRow(rows);
  const each = Array.from(rows, explainRow);
  return { base: each.map((one) => one.base), values: each.map((one) => one.values) };
}
