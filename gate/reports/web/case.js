// One case in full.

import { byAnswer, outcomeLabel, runsLine, scoreLine, stateLabel } from "./answer.js";
import { labelInput, rightButton } from "./corrections.js";
import { byId, element, styled } from "./dom.js";
import { leavesTable, recordsTable } from "./records.js";
import {
  firstSystem,
  gotOf,
  model,
  rivalsOf,
  STATES,
  stateOf,
  VIEWS,
  wasOf,
  worstOf,
} from "./rows.js";
import { scanFigure } from "./scans.js";
import { address } from "./state.js";
import { wholeText } from "./text.js";

const casesById = new Map(model.cases.map((item) => [item.id, item]));
const FAULT_TITLES = {
  invention: "Invention: nothing bears this out",
  contradiction: "Contradiction: the source says otherwise",
  omission: "Omission: the answer misses this point",
};

const entry = (title, ...children) => [element("dt", {}, title), element("dd", {}, children)];
const block = (...children) => styled("div", "text", children);

// The text, folded away if a table shows the same values.
function unlessTabled(answer, text) {
  if (!answer.lines && !answer.leaves) return text;
  return element("details", {}, element("summary", {}, "Show as text"), text);
}

function faultBox({ kind, clause, evidence }) {
  const side = (title, text) => element("div", {}, element("small", {}, title), block(text));
  return styled(
    "div",
    "fault",
    side(FAULT_TITLES[kind], element(kind === "omission" ? "del" : "ins", {}, clause)),
    evidence && side("Nearest in the input", element("mark", {}, evidence)),
  );
}

function answerBlock(cell, answer) {
  const verdict = [outcomeLabel(answer), scoreLine(answer), answer.lines?.summary];
  return [
    !answer.lines && unlessTabled(answer, wholeText(gotOf(cell, answer), "ins")),
    styled(
      "p",
      "verdict",
      verdict.filter(Boolean).map((part) => element("span", {}, part)),
      rightButton(cell, answer),
    ),
    answer.reason && styled("p", "soft text", answer.reason),
    answer.fault && faultBox(answer.fault),
    answer.lines && recordsTable(answer.lines),
    answer.leaves && leavesTable(answer.leaves),
  ];
}

function runEntries(cell, runs, noun, alone) {
  return byAnswer(cell, runs ?? []).map(([answer, numbers]) => {
    const title = `${noun}${numbers.length > 1 ? "s" : ""} ${numbers.join(", ")}`;
    return entry(runs.length > 1 ? title : alone, answerBlock(cell, answer));
  });
}

function wantedEntry(cell) {
  const { wanted, nearest } = worstOf(cell);
  return cell.wanted.map((text, place) => {
    const stretches = wanted && place === nearest ? wanted : [text];
    return entry(place ? "or" : "Wanted", unlessTabled(worstOf(cell), wholeText(stretches, "del")));
  });
}

function wasEntry(cell) {
  const was = wasOf(cell);
  if (!was) return entry("Was", styled("span", "soft", "no answer on record"));
  return was.map((text, place) =>
    entry(place ? "or" : "Was", unlessTabled(worstOf(cell), wholeText([text]))),
  );
}

function cellSection(cell) {
  const state = stateOf(cell);
  const isPlain = state === "passing" || state === "failing";
  return element(
    "section",
    {},
    styled("div", "heading", element("h3", {}, cell.field), stateLabel(cell), runsLine(cell)),
    !isPlain && styled("p", "soft", STATES[state][1]),
    cell.states.includes("suspect") && styled("p", "soft", VIEWS.suspect[1]),
    element(
      "dl",
      {},
      wantedEntry(cell),
      wasEntry(cell),
      runEntries(cell, cell.runs, "Now, run", "Now"),
      runEntries(cell, cell.reruns, "Rerun", "Rerun"),
      runEntries(cell, cell.controls, "Base's system, run", "Base's system"),
      cell.label && entry("Right label", labelInput(cell)),
    ),
  );
}

// One field of a comparison, with a column for each run.
function rivalsSection(cells) {
  const side = (cell) =>
    element(
      "div",
      {},
      styled("div", "heading", element("h4", {}, cell.system), stateLabel(cell), runsLine(cell)),
      byAnswer(cell, cell.runs).map(([answer]) => answerBlock(cell, answer)),
    );
  return element(
    "section",
    {},
    element("h3", {}, cells[0].field),
    element("dl", {}, wantedEntry(cells[0])),
    styled("div", "rivals", cells.map(side)),
  );
}

// A section for each field. Those with something to look at come first.
function fieldSections(item) {
  const fields = item.cells.filter((cell) => cell.system === firstSystem);
  const isRight = (cells) => cells.every((cell) => stateOf(cell) === "passing");
  return fields
    .map((cell) => rivalsOf({ item, cell }))
    .sort((a, b) => isRight(a) - isRight(b))
    .map((cells) => (firstSystem ? rivalsSection(cells) : cellSection(cells[0])));
}

function inputStretches({ input, cells }) {
  const evidence = cells.map((cell) => worstOf(cell).fault?.evidence).find(Boolean);
  const start = evidence ? input.indexOf(evidence) : -1;
  if (start < 0) return [input];
  return [input.slice(0, start), evidence, input.slice(start + evidence.length)];
}

function navigation(state, matches) {
  const ids = [...new Set(matches.map(({ item }) => item.id))];
  const place = ids.indexOf(state.case);
  const link = (words, id) => element("a", { href: address(state, { case: id }) }, words);
  return element(
    "nav",
    { ariaLabel: "Cases" },
    link("← All cases", undefined),
    place > 0 && link("Previous case", ids[place - 1]),
    place >= 0 && place + 1 < ids.length && link("Next case", ids[place + 1]),
  );
}

export function showCase(state, matches) {
  const item = casesById.get(state.case);
  const words = item ? `Case ${item.id}` : `No case has the id ${state.case}`;
  const title = element("h2", { id: "case-title", tabIndex: -1 }, words);
  const top = element("section", {}, navigation(state, matches), title);
  byId("case").replaceChildren(top);
  if (!item) return;
  const tags = item.tags.map((tag) =>
    element("a", { className: "chip", href: address({ tag, show: "all" }) }, tag),
  );
  top.append(element("p", {}, item.critical && styled("b", "chip", "critical"), tags));
  top.append(element("dl", {}, entry("Input", wholeText(inputStretches(item), "mark"))));
  const figures = (item.scans ?? []).map(scanFigure);
  const fields = element("div", {}, fieldSections(item));
  if (figures.some((figure) => figure.querySelector("img, iframe"))) {
    const scans = element("section", { className: "scans", ariaLabel: "Files" }, figures);
    byId("case").append(styled("div", "beside", scans, fields));
  } else {
    top.append(...figures);
    byId("case").append(fields);
  }
}
