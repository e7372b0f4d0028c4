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

/** With `base`, the columns' contributions sum to the value, or to the log-odds of the positive or predicted class. */
export function explain(row: Row): { base: number; values: ByKey };
export function explain(rows: readonly Row[]): { base: number[]; values: ByKey[] };
