// The table of cases, and its controls.

import { byAnswer, gotText, runsLine, scoreLine, stateLabel, wantedText } from "./answer.js";
import { rightButton, typedLabel } from "./corrections.js";
import { byId, element, plural, shortened, styled } from "./dom.js";
import { model, ownRuns, rows, shownOf, statesInUse, VIEWS, worstOf } from "./rows.js";
import { address } from "./state.js";

const PAGE_SIZE = 50;
const IN_A_CELL = 240;
const BINS = 20;
// The filters that only a figure's link sets.
const NARROWED = {
  tag: (tag) => `tag ${tag}`,
  class: (label) => `class ${label}`,
  wanted: (label) => `wanted ${label}`,
  got: (label) => `got ${label}`,
  bin: (bin) => `score ${bin / BINS} to ${(Number(bin) + 1) / BINS}`,
  cause: (cause, state) => model.causes[state.field]?.[cause] ?? "a cause",
};

export function fillControls() {
  for (const key of ["system", "field"]) {
    const names = [...new Set(rows.map(({ cell }) => cell[key]))].filter(Boolean);
    byId(key).append(new Option("all", ""), ...names.map((name) => new Option(name, name)));
    byId(key).parentElement.hidden = !names.length;
  }
  byId("show").append(new Option("all", "all"));
  for (const [state, [words, meaning]] of Object.entries(VIEWS)) {
    if (statesInUse.includes(state)) {
      byId("terms").append(element("dt", {}, words), element("dd", {}, meaning));
    }
    byId("show").append(new Option(words, state));
  }
}

function linesIn({ rows: lines }, absent) {
  return plural(lines.filter(([fate]) => fate !== absent).length, "line");
}

function nowCell(cell) {
  const answers = byAnswer(cell, ownRuns(cell)).filter(
    ([answer]) => answer.outcome !== "ungraded" || answer === worstOf(cell),
  );
  const shown = answers.map(([answer, runs]) =>
    element(
      "div",
      {},
      answer.lines ? linesIn(answer.lines, "missing") : gotText(cell, answer, IN_A_CELL),
      answers.length > 1 && styled("small", "", `in ${plural(runs.length, "run")}`),
      rightButton(cell, answer),
    ),
  );
  const isNews = cell.was && !worstOf(cell).lines;
  return [shown, isNews && styled("small", "", "was ", shortened(cell.was.join(" OR "), 120))];
}

function listRow({ item, cell }, state) {
  const worst = worstOf(cell);
  const tags = [item.critical && "critical", ...item.tags].filter(Boolean).join(", ");
  const link = element("a", { href: address(state, { case: item.id }) }, item.id);
  const others = cell.wanted.length > 1 && styled("small", "", `or ${cell.wanted.length - 1} more`);
  const why = shortened(worst.lines?.summary ?? worst.reason ?? "", IN_A_CELL);
  const cells = {
    Case: [link, styled("small", "", tags)],
    Field: [cell.field, styled("small", "", cell.system)],
    Input: shortened(item.input, 160),
    Wanted: [
      worst.lines ? linesIn(worst.lines, "extra") : wantedText(cell, worst, IN_A_CELL),
      others,
      typedLabel(cell),
    ],
    Now: nowCell(cell),
    Result: [stateLabel(cell), runsLine(cell), scoreLine(worst), why],
  };
  const made = Object.entries(cells).map(([title, children]) => {
    const td = element("td", {}, element("div", {}, children));
    td.dataset.title = title;
    return td;
  });
  return element("tr", {}, made);
}

function showControls(state) {
  const shown = shownOf(state);
  for (const key of ["q", "system", "field"]) {
    // Setting the same text would move the caret.
    if (byId(key).value !== (state[key] ?? "")) byId(key).value = state[key] ?? "";
  }
  byId("show").value = shown;
  byId("meaning").textContent = VIEWS[shown]?.[1] ?? "";
  const chips = Object.keys(NARROWED)
    .filter((key) => key in state)
    .map((key) => {
      const words = NARROWED[key](state[key], state);
      const href = address(state, { [key]: undefined, page: undefined });
      const ariaLabel = `${words}: remove this filter`;
      return element("a", { className: "chip", href, ariaLabel }, shortened(words, 90), " ×");
    });
  byId("narrowed").replaceChildren(...chips);
}

export function pageOf(state, found) {
  const last = Math.max(1, Math.ceil(found.length / PAGE_SIZE));
  return { page: Math.min(last, Math.max(1, Math.trunc(state.page) || 1)), last };
}

function countText(found, start, end) {
  if (!found.length) return "Nothing matches";
  const cases = new Set(found.map(({ item }) => item)).size;
  const all = cases === found.length ? "" : `${plural(found.length, "row")}, from `;
  return `${start + 1} to ${end} of ${all}${plural(cases, "case")}`;
}

export function showList(state, found) {
  const { page, last } = pageOf(state, found);
  const start = (page - 1) * PAGE_SIZE;
  const shown = found.slice(start, start + PAGE_SIZE);
  showControls(state);
  byId("table").tBodies[0].replaceChildren(...shown.map((row) => listRow(row, state)));
  byId("shown").textContent = countText(found, start, start + shown.length);
  // Not `disabled`, which would drop the keyboard's focus.
  byId("previous").ariaDisabled = page === 1;
  byId("next").ariaDisabled = page === last;
}
