// The view model of page/model.py, as a row for each field of each case.

export const model = JSON.parse(document.getElementById("data").textContent);
export const rows = model.cases.flatMap((item) => item.cells.map((cell) => ({ item, cell })));

// In a comparison, the run that the others are set against.
export const [firstSystem] = model.systems;

// The most telling first: a row is labelled by the first that it has.
export const STATES = {
  ungraded: [
    "not graded",
    "A run gave no answer, or its grader failed. If the gate still judged, that run counts as wrong.",
  ],
  broke: firstSystem
    ? ["broke", `It passes in ${firstSystem} and fails in this run, or earns less credit.`]
    : ["newly failing", "It passed before and fails now, or has lost partial credit."],
  drift: ["drift", "It fails on the base's system too, so this change is not the cause."],
  worsened: firstSystem
    ? ["flaky, here always failing", `It passes at times in ${firstSystem}, and never in this run.`]
    : ["flaky, now always failing", "It passed in some recorded runs, and fails in every new one."],
  flaky: firstSystem
    ? ["flaky", `Its grade varies between repeats, in this run or in ${firstSystem}.`]
    : ["flaky", "It passes in some runs and fails in others, now or before."],
  fixed: firstSystem
    ? ["fixed", `It fails in ${firstSystem} and passes in this run, or earns more credit.`]
    : ["fixed", "It failed before and passes now, or has gained partial credit."],
  failing: ["failing", "It fails in at least one run, whether or not it did before."],
  passing: ["passing", "Every run passes."],
};
// What else the table can show. These label no row.
export const VIEWS = {
  ...STATES,
  suspect: [
    "label worth a second look",
    "Every run gives the same answer, and the label differs. The label may be what is wrong.",
  ],
  ...(firstSystem
    ? { differs: ["runs differ", "The runs give different answers, and not all are right."] }
    : { corrected: ["corrected", "You marked an answer as right, or typed the right label."] }),
};
const RANKS = ["broke", "ungraded", "drift", "worsened", "flaky", "failing", "fixed", "passing"];
const STATE_NAMES = Object.keys(STATES);

export const worstOf = (cell) => cell.answers[cell.worst];

export function stateOf(cell) {
  if (worstOf(cell).outcome === "ungraded") return "ungraded";
  return STATE_NAMES.find((state) => state !== "ungraded" && cell.states.includes(state));
}

export const gotOf = (cell, answer) => answer.got ?? [cell.wanted[0]];
export const ownRuns = (cell) => [...cell.runs, ...(cell.reruns ?? [])];
export const textOf = (cell, answer) => gotOf(cell, answer).join("");

export function wasOf(cell) {
  if (cell.was !== null) return cell.was;
  return [...new Set(cell.runs.map((place) => textOf(cell, cell.answers[place])))];
}

export const statesInUse = Object.keys(VIEWS).filter((state) =>
  rows.some(({ cell }) => cell.states.includes(state)),
);

// With nothing chosen, the table starts at what went wrong, and a search covers every case.
export function shownOf(state) {
  if (state.show === "all" || Object.hasOwn(VIEWS, state.show ?? "")) return state.show;
  if (state.q) return "all";
  const isUnjudged = document.querySelector("header.error");
  const tried = isUnjudged ? ["ungraded", "failing"] : ["failing", "ungraded"];
  return ["differs", ...tried].find((name) => statesInUse.includes(name)) ?? "all";
}

const FILTERS = {
  system: ({ cell }, name) => cell.system === name,
  field: ({ cell }, name) => cell.field === name,
  show: ({ cell }, view) => {
    if (view === "corrected") return cell.isCorrected;
    return view === "all" || cell.states.includes(view);
  },
  tag: ({ item }, tag) => item.tags.includes(tag),
  class: ({ cell }, label) => cell.classes?.includes(label),
  wanted: ({ cell }, label) => cell.pair?.[0] === label,
  got: ({ cell }, label) => cell.pair?.[1] === label,
  bin: ({ cell }, bin) => cell.bin === Number(bin),
  cause: ({ cell }, cause) => cell.cause === Number(cause),
};

function mentions({ item, cell }, word) {
  item.text ??= [item.id, item.input, ...item.tags, item.critical ? "critical" : ""]
    .join("\n")
    .toLowerCase();
  if (item.text.includes(word)) return true;
  cell.text ??= [cell.field, cell.wanted, cell.answers.map((a) => [textOf(cell, a), a.reason])]
    .flat(2)
    .join("\n")
    .toLowerCase();
  return cell.text.includes(word);
}

// What each column of the table sorts by.
const ORDERS = [
  ({ item }) => item.id,
  ({ cell }) => `${cell.field} ${cell.system ?? ""}`,
  ({ item }) => item.input.slice(0, 100),
  ({ cell }) => cell.wanted[0].slice(0, 100),
  ({ cell }) => textOf(cell, worstOf(cell)).slice(0, 100),
  ({ cell }) => Number(worstOf(cell).score ?? worstOf(cell).outcome === "passed"),
];
const collator = new Intl.Collator("en", { numeric: true });

// `order` is a column's number, from 1, and is negative to sort downward.
export function sortedBy(entries, keyOf, order) {
  const keyed = entries.map((entry) => [keyOf(entry), entry]);
  const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));
  keyed.sort(([a], [b]) => (a === b ? 0 : Math.sign(order) * compare(a, b)));
  return keyed.map(([, entry]) => entry);
}

const urgency = ({ cell }) => RANKS.findIndex((state) => cell.states.includes(state));
const sortedRows = new Map([[0, sortedBy(rows, urgency, 1)]]);

function inOrder(order) {
  const keyOf = ORDERS[Math.abs(order) - 1];
  if (keyOf && !sortedRows.has(order)) sortedRows.set(order, sortedBy(rows, keyOf, order));
  return sortedRows.get(order) ?? sortedRows.get(0);
}

// The cells of a row's case and field: in a comparison, one for each run.
export const rivalsOf = ({ item, cell }) => item.cells.filter(({ field }) => field === cell.field);

export function matching(state) {
  const chosen = Object.entries({ ...state, show: shownOf(state) });
  const tests = chosen.filter(([key]) => Object.hasOwn(FILTERS, key));
  const words = (state.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  return inOrder(Number(state["sort.table"])).filter(
    (row) =>
      tests.every(([key, value]) => FILTERS[key](row, value)) &&
      words.every((word) => mentions(row, word)),
  );
}
