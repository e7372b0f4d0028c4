export type Cell = number | string | boolean | bigint | Date | null | undefined;
export type Column = $column_type;
/** Further keys are ignored. */
export type Row = { readonly [name in Column]: Cell } & { readonly [name: string]: unknown };
export type Class = $class_type;
export type Prediction = $answer_type;
export type ByKey = Record<string, number>;

export const columns: Column[];
export const classes: Class[] | null;
export const metadata: Record<string, any>;

/** The class, the value, or each quantile under its level. */
export function predict(row: Row): Prediction;
export function predict(rows: readonly Row[]): Prediction[];

/** Each class's probability. */
export function predictProba(row: Row): ByKey;
export function predictProba(rows: readonly Row[]): ByKey[];

/** For regression, the low and the high bound. The coverage is from 0.5 to 0.99, and by default 0.9. */
export function predictInterval(row: Row, coverage?: number): [number, number];
export function predictInterval(rows: readonly Row[], coverage?: number): [number[], number[]];

/** The columns whose value is far outside training's range, or is a level that training did not have. */
export function unusual(row: Row): Column[];
export function unusual(rows: readonly Row[]): Column[][];

/** With `base`, the columns' contributions sum to the value, or to the log-odds of the positive or predicted class. */
export function explain(row: Row): { base: number; values: ByKey };
export function explain(rows: readonly Row[]): { base: number[]; values: ByKey[] };
