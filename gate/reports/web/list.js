// The table of cases, and its controls.

import {
  byAnswer,
  gotText,
  outcomeLabel,
  runsLine,
  scoreLine,
  stateLabel,
  wantedText,
} from "./answer.js";
import { rightButton, typedLabel } from "./corrections.js";
import { byId, element, plural, shortened, styled } from "./dom.js";
import {
  firstSystem,
  matching,
  model,
  ownRuns,
  rivalsOf,
  rows,
  shownOf,
  statesInUse,
  VIEWS,
  worstOf,
} from "./rows.js";
import { thumbnail } from "./scans.js";
import { address } from "./state.js";

const PAGE_SIZE = 50;
const IN_A_CELL = 240;
const LONGEST_REPEATED = 40;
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
  return answers.map(([answer, runs]) =>
    element(
      "div",
      {},
      answer.lines ? linesIn(answer.lines, "missing") : gotText(cell, answer, IN_A_CELL),
      answers.length > 1 && styled("small", "", `in ${plural(runs.length, "run")}`),
      rightButton(cell, answer),
    ),
  );
}

function wasLine(cell) {
  if (!cell.was || worstOf(cell).lines) return "";
  const lead = firstSystem ? `${firstSystem}: ` : "was ";
  const was = cell.was.join(" OR ");
  const isRepeated = was.length > LONGEST_REPEATED && was === cell.wanted.join(" OR ");
  return styled("small", "", lead, isRepeated ? "as wanted" : shortened(was, 120));
}

// What every row starts with, as each column's title and content.
function leadCells({ item, cell }, state, system) {
  const worst = worstOf(cell);
  const tags = [item.critical && "critical", ...item.tags].filter(Boolean).join(", ");
  const link = element("a", { href: address(state, { case: item.id }) }, item.id);
  const others = cell.wanted.length > 1 && styled("small", "", `or ${cell.wanted.length - 1} more`);
  const wanted = worst.lines ? linesIn(worst.lines, "extra") : wantedText(cell, worst, IN_A_CELL);
  return [
    ["Case", [link, styled("small", "", tags)]],
    ["Field", [cell.field, styled("small", "", system)]],
    ["Input", [shortened(item.input, 160), thumbnail(item)]],
    ["Wanted", [wanted, others, typedLabel(cell)]],
  ];
}

function tableRow(cells) {
  const tds = cells.map(([title, children]) => {
    const td = element("td", {}, element("div", {}, children));
    td.dataset.title = title;
    return td;
  });
  return element("tr", {}, tds);
}

const why = (answer) => shortened(answer.lines?.summary ?? answer.reason ?? "", IN_A_CELL);

function listRow(row, state) {
  const { cell } = row;
  const worst = worstOf(cell);
  return tableRow([
    ...leadCells(row, state, cell.system),
    [firstSystem ? "Answer" : "Now", [nowCell(cell), wasLine(cell)]],
    ["Result", [stateLabel(cell), runsLine(cell), scoreLine(worst), why(worst)]],
  ]);
}

function sideBySideRow(row, state) {
  const sides = rivalsOf(row).map((cell) => {
    const worst = worstOf(cell);
    const grade = [outcomeLabel(worst), runsLine(cell), scoreLine(worst), why(worst)];
    return [cell.system, [nowCell(cell), grade]];
  });
  return tableRow([...leadCells(row, state), ...sides]);
}

const isSideBySide = (state) => shownOf(state) === "differs";

// The rows of the table. Side by side, one stands for all the runs.
export function listed(state) {
  const matches = matching(state);
  if (!isSideBySide(state)) return matches;
  const seen = new Set();
  return matches.filter((row) => {
    const [first] = rivalsOf(row);
    const isNew = !seen.has(first);
    seen.add(first);
    return isNew;
  });
}

// Shows, and returns, how many more rows a search finds outside the chosen filters.
function showElsewhere(state) {
  const everywhere = { q: state.q, show: "all" };
  const more = state.q ? matching(everywhere).length - matching(state).length : 0;
  byId("elsewhere").hidden = !more;
  byId("elsewhere").href = address(everywhere);
  byId("elsewhere").textContent = `The filters hide ${plural(more, "matching row")}`;
  return more;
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
      return element("a", { className: "chip", href, ariaLabel }, shortened(words, 700), " ×");
    });
  byId("narrowed").replaceChildren(...chips);
}

export function pageOf(state, matches) {
  const last = Math.max(1, Math.ceil(matches.length / PAGE_SIZE));
  return { page: Math.min(last, Math.max(1, Math.trunc(state.page) || 1)), last };
}

function countText(matches, start, end) {
  const cases = new Set(matches.map(({ item }) => item)).size;
  const all = cases === matches.length ? "" : `${plural(matches.length, "row")}, from `;
  return `${start + 1} to ${end} of ${all}${plural(cases, "case")}`;
}

export function showList(state, matches) {
  const { page, last } = pageOf(state, matches);
  const start = (page - 1) * PAGE_SIZE;
  const shown = matches.slice(start, start + PAGE_SIZE);
  showControls(state);
  const [used, unused] = isSideBySide(state) ? ["sides", "table"] : ["table", "sides"];
  const rowOf = isSideBySide(state) ? sideBySideRow : listRow;
  const bodyOf = (id) => byId(id).querySelector("tbody");
  bodyOf(used).replaceChildren(...shown.map((row) => rowOf(row, state)));
  bodyOf(unused).replaceChildren();
  byId(used).hidden = false;
  byId(unused).hidden = true;
  const none = showElsewhere(state) ? "None under these filters" : "Nothing matches";
  byId("shown").textContent = matches.length
    ? countText(matches, start, start + shown.length)
    : none;
  // Not `disabled`, which would drop the keyboard's focus.
  byId("previous").ariaDisabled = page === 1;
  byId("next").ariaDisabled = page === last;
}
