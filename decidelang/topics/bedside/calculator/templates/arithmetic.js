"use strict";

// As in decidelang: yes and no are 1 and 0, NaN is no value, and numbers within rounding error are equal.
const same = (a, b) => a === b
  || (Math.abs(a - b) <= 1e-9 && (a === 0 || b === 0 || Math.abs(a - b) <= 1e-6 * Math.abs(b)));
const comparing = (holds) => (a, b) => (Number.isNaN(a) || Number.isNaN(b) ? NaN : Number(holds(a, b)));
const sum = (...values) => values.reduce((total, value) => total + value, 0);

function roundToEven(value, digits = 0) {
  const scale = 10 ** Math.trunc(digits), size = Math.abs(value), whole = Math.floor(size * scale);
  const under = size - whole / scale, over = Math.ceil(size * scale) / scale - size;
  const down = under < over || (under === over && whole % 2 === 0);
  return (Math.sign(value) * (down ? whole : Math.ceil(size * scale))) / scale;
}

// Marsaglia's (2004) series.
function normalBelow(x, mean = 0, sd = 1) {
  const z = sd < 0 ? NaN : (x - mean) / sd;
  if (Math.abs(z) > 8) return Number(z > 0);
  let total = 0;
  for (let term = z, odd = 3; odd < 300; term *= (z * z) / odd, odd += 2) total += term;
  return 0.5 + (total * Math.exp((-z * z) / 2)) / Math.sqrt(2 * Math.PI);
}

const OPERATIONS = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "^": (a, b) => a ** b,
  "==": comparing(same),
  "!=": comparing((a, b) => !same(a, b)),
  "<": comparing((a, b) => a < b && !same(a, b)),
  ">": comparing((a, b) => a > b && !same(a, b)),
  "<=": comparing((a, b) => a < b || same(a, b)),
  ">=": comparing((a, b) => a > b || same(a, b)),
  "&": (a, b) => (a === 0 || b === 0 ? 0 : a * b),
  "|": (a, b) => (a === 1 || b === 1 ? 1 : a + b),
  not: (a) => 1 - a,
  negative: (a) => -a,
  in: (a, ...values) => (Number.isNaN(a) ? NaN : Number(values.some((value) => same(a, value)))),
  place: (a, ...values) => values.findIndex((value) => same(a, value)),
  band: (a, ...edges) => sum(...edges.map((edge) => OPERATIONS[">="](a, edge))),
  ifelse: (test, yes, no) => (Number.isNaN(test) ? NaN : test ? yes : no),
  log: (a, base) => (base === undefined ? Math.log(a) : Math.log10(a) / Math.log10(base)),
  log2: Math.log2,
  log10: Math.log10,
  abs: Math.abs,
  sqrt: Math.sqrt,
  exp: Math.exp,
  plogis: (a) => 1 / (1 + Math.exp(-a)),
  qlogis: (a) => Math.log(a / (1 - a)),
  pnorm: normalBelow,
  floor: Math.floor,
  ceiling: Math.ceil,
  round: roundToEven,
  pmin: Math.min,
  pmax: Math.max,
  row_sum: sum,
  row_mean: (...values) => sum(...values) / values.length,
  "is.na": (a) => Number(Number.isNaN(a)),
};

// `end` is the end at which to take an entry that lies past a limit; without it, the limit itself is taken.
function evaluate(code, entries, end) {
  if (!Array.isArray(code)) return code ?? NaN;
  const [operation, ...operands] = code;
  if (operation === "entry") return entries[operands[0]].ends?.[end] ?? entries[operands[0]].value ?? NaN;
  if (operation === "pick") return operands[1][evaluate(operands[0], entries, end)] ?? NaN;
  if (operation === "at_limit") return evaluate(operands[0], entries);
  return OPERATIONS[operation](...operands.map((operand) => evaluate(operand, entries, end)));
}

// NaN where the value depends on an entry that is empty, or on how far past its limit one lies.
function worked(code, entries) {
  const [near, far] = [0, 1].map((end) => evaluate(code, entries, end));
  return near === far && entriesIn(code).every((number) => entries[number].value !== undefined) ? near : NaN;
}

function entriesIn(code) {
  if (!Array.isArray(code)) return [];
  return code[0] === "entry" ? [code[1]] : [...new Set(code.flatMap(entriesIn))];
}

