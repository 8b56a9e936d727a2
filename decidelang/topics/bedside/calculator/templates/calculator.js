const element = (id) => document.getElementById(id);
const model = JSON.parse(element("model").textContent);
const form = element("entries");
const everyField = model.fields.map((_, number) => number);
const box = (number) => element(`entry${number}-field`);
const control = (number) => box(number).querySelector("input, select");
const labels = (numbers) => numbers.map((number) => model.fields[number].label).join(", ");
const CALLS = { 1: "Call: positive", 0: "Call: negative", "-1": "Call: inconclusive" };
const IMPOSSIBLE = { message: "There is no answer for these entries. Check them." };
let insisted = [], speech;

// An entry is {value}, perhaps with a flag; or {empty}; or {fault}.
function read(number) {
  const field = model.fields[number], input = control(number);
  const text = form.elements[`entry${number}`].value.trim().replace("\u2212", "-");
  if (text === "") return { empty: true };
  if (field.choice) return { value: Number(text) };
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) return { fault: "Write it without a comma, or with a decimal point." };
  const written = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text.replace(",", ".")) : NaN;
  const value = field.date ? input.valueAsNumber / 864e5 : written;
  if (!Number.isFinite(value)) return { fault: field.date ? "Enter a date." : "Enter a number, without units." };
  if (value < 0 && field.neverNegative) return { fault: "This cannot be negative." };
  if (value < field.plausible[0] || value > field.plausible[1]) {
    return { fault: "This is far outside the range of the study. Check the value and its units." };
  }
  const outside = value < field.low || value > field.high;
  return { value, flag: outside ? "Outside the range of the study. Check the value and its units." : "" };
}

function byFormula(values) {
  const linear = evaluate(model.linear, values);
  if (!Number.isFinite(linear)) return IMPOSSIBLE;
  const points = model.points && Math.round(evaluate(model.points, values));
  if (model.threshold === null) return { expected: linear, points };
  const probability = 1 / (1 + Math.exp(-linear));
  return { probability, points, call: Number(probability > model.threshold + 1e-9) };
}

// Follows the tree as far as the entries go. `asked` has the fields on the way.
function byRule(values) {
  const asked = new Set();
  let node = model.nodes[0];
  while (node.next) {
    const test = model.tests[node.test], needs = entriesIn(test.result);
    needs.forEach((number) => asked.add(number));
    if (needs.some((number) => values[number] === undefined)) return { ...node, asked: [...asked], wanted: test.name };
    node = model.nodes[node.next[evaluate(test.result, values)]];
    if (!node) return { asked: [...asked], ...IMPOSSIBLE };
  }
  const message = node.probability === undefined ? "The figures give no probability for these results." : "";
  return { ...node, asked: [...asked], message };
}

function answer(entries) {
  const found = (model.nodes ? byRule : byFormula)(entries.map((entry) => entry.value));
  const asked = model.stepwise ? found.asked : everyField;
  const [faulty, empty] = ["fault", "empty"].map((kind) => asked.filter((number) => entries[number][kind]));
  if (faulty.length) return { asked, message: `Correct this first: ${labels(faulty)}.` };
  if (empty.length && !model.stepwise) return { asked, message: `Still needed: ${labels(empty)}.` };
  return { ...found, asked };
}

// Never 0% or 100%, which no study can show.
function percent(share) {
  const nearer = Math.min(share, 1 - share);
  if (nearer < 1e-4) return share < 0.5 ? "near 0%" : "near 100%";
  const decimals = nearer >= 0.01 ? Number(!model.coarse) : Number(!model.coarse) - Math.floor(Math.log10(nearer * 100.0001));
  return `${(100 * share).toFixed(decimals)}%`;
}

function drawCrowd(share) {
  const count = Math.round(1000 * share), rows = Math.floor(count / 50);
  element("marked").setAttribute("d", `M0 0H500V${10 * rows}H${10 * (count % 50)}v10H0Z`);
  const many = count === 0 ? "few if any" : count === 1000 ? "nearly all" : `about ${count}`;
  element("people").textContent = `Of 1,000 people with these results, ${many} would have ${model.outcome}.`;
}

// Only the fields that come or go are moved, so that the one being typed in keeps the focus.
function arrange(asked) {
  everyField.forEach((number) => { box(number).hidden = !asked.includes(number); });
  asked.forEach((number, place) => {
    const shown = element("fields").querySelectorAll(".field:not([hidden])")[place];
    if (shown !== box(number)) shown.before(box(number));
  });
}

// A predictor's points are shown at the last of its entries.
function pointsOf(number, entries) {
  const own = (model.parts || []).filter((part) => entriesIn(part).at(-1) === number);
  const points = Math.round(sum(...own.map((part) => evaluate(part, entries.map((entry) => entry.value ?? NaN)))));
  return own.length && Number.isFinite(points) ? `${points} point${points === 1 ? "" : "s"}` : "";
}

function mark(entry, number, entries) {
  const fault = entry.fault || (entry.empty && insisted.includes(number) ? "This is needed." : "");
  const message = element(`entry${number}-message`);
  message.textContent = fault || entry.flag || "";
  message.className = `message ${fault ? "fault" : "flag"}`;
  element(`entry${number}-points`).textContent = pointsOf(number, entries);
  (control(number).type === "radio" ? box(number) : control(number)).setAttribute("aria-invalid", Boolean(fault));
}

function update() {
  const entries = everyField.map(read), found = answer(entries), hasRisk = found.probability !== undefined;
  const outside = found.asked.filter((number) => entries[number].flag);
  const expected = found.expected === undefined ? "" : String(Number(found.expected.toPrecision(4)));
  const texts = {
    message: found.message || "",
    next: found.wanted ? `Next test: ${found.wanted}` : "",
    probability: hasRisk ? percent(found.probability) : expected,
    meaning: hasRisk ? `probability of ${model.outcome}${found.wanted ? " so far" : ""}` : expected && `expected ${model.outcome}`,
    limit: found.limit === undefined ? "" : `That is what the study saw; it could be ${Math.round(100 * found.limit)}%.`,
    points: Number.isFinite(found.points) ? `Total points: ${found.points}` : "",
    call: CALLS[found.call] || "",
    outside: outside.length ? `Outside the range of the study: ${labels(outside)}. The answer may be wrong.` : "",
  };
  arrange(found.asked);
  entries.forEach(mark);
  Object.entries(texts).forEach(([id, text]) => { element(id).textContent = text; });
  element("crowd").hidden = !hasRisk || found.limit !== undefined;
  element("people").textContent = "";
  if (hasRisk) drawCrowd(found.probability);
  clearTimeout(speech);
  speech = setTimeout(() => { element("spoken").textContent = Object.values(texts).filter(Boolean).join(" "); }, 700);
  return { asked: found.asked, lacking: found.asked.find((number) => entries[number].value === undefined) };
}

form.addEventListener("input", update);
form.addEventListener("reset", () => {
  insisted = [];
  setTimeout(() => control(update().asked[0]).focus());
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { asked, lacking } = update();
  // In a sequence, a test that has only just been asked for is not yet overdue.
  insisted = model.stepwise && !box(lacking ?? 0).contains(document.activeElement) ? [] : asked;
  update();
  (lacking === undefined ? element("result") : control(lacking)).focus();
});
window.addEventListener("pageshow", update);
update();
