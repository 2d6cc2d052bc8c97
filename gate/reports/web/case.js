// One case in full.

import { byAnswer, gotText, outcomeLabel, runsLine, scoreLine, stateLabel } from "./answer.js";
import { labelInput, rightButton } from "./corrections.js";
import { byId, element, marked, styled } from "./dom.js";
import { recordsTable } from "./records.js";
import { model, STATES, stateOf, wasOf, worstOf } from "./rows.js";
import { address } from "./state.js";

const casesById = new Map(model.cases.map((item) => [item.id, item]));
const FAULT_TITLES = {
  invention: "Invention: nothing bears this out",
  contradiction: "Contradiction: the source says otherwise",
  omission: "Omission: the answer misses this point",
};

const LONGEST_OPEN = 3000;

const entry = (title, ...children) => [element("dt", {}, title), element("dd", {}, children)];
const block = (...children) => styled("div", "text", children);

// A long list of records is in the table below it already.
function folded(children, cell, text) {
  if (!worstOf(cell).lines && text.length < LONGEST_OPEN) return block(children);
  return element("details", {}, element("summary", {}, "Show as text"), block(children));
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
    !answer.lines && block(gotText(cell, answer)),
    styled(
      "p",
      "verdict",
      verdict.filter(Boolean).map((part) => element("span", {}, part)),
      rightButton(cell, answer),
    ),
    answer.reason && styled("p", "soft text", answer.reason),
    answer.fault && faultBox(answer.fault),
    answer.lines && recordsTable(answer.lines),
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
    return entry(place ? "or" : "Wanted", folded(marked(stretches, "del"), cell, text));
  });
}

function wasEntry(cell) {
  const was = wasOf(cell);
  if (!was) return cell.system ? [] : entry("Was", styled("span", "soft", "no answer on record"));
  return was.map((text, place) => entry(place ? "or" : "Was", folded(text, cell, text)));
}

function cellSection(cell) {
  const state = stateOf(cell);
  const title = cell.system ? `${cell.field} · ${cell.system}` : cell.field;
  const isPlain = state === "passing" || state === "failing";
  return element(
    "section",
    {},
    styled("div", "heading", element("h3", {}, title), stateLabel(cell), runsLine(cell)),
    !isPlain && styled("p", "soft", STATES[state][1]),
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

function inputText({ input, cells }) {
  const evidence = cells.map((cell) => worstOf(cell).fault?.evidence).find(Boolean);
  const start = evidence ? input.indexOf(evidence) : -1;
  if (start < 0) return input;
  return marked([input.slice(0, start), evidence, input.slice(start + evidence.length)], "mark");
}

function navigation(state, found) {
  const ids = [...new Set(found.map(({ item }) => item.id))];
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

export function showCase(state, found) {
  const item = casesById.get(state.case);
  const words = item ? `Case ${item.id}` : `No case has the id ${state.case}`;
  const title = element("h2", { id: "case-title", tabIndex: -1 }, words);
  const top = element("section", {}, navigation(state, found), title);
  byId("case").replaceChildren(top);
  if (!item) return;
  const tags = item.tags.map((tag) =>
    element("a", { className: "chip", href: address({ tag, show: "all" }) }, tag),
  );
  top.append(element("p", {}, item.critical && styled("b", "chip", "critical"), tags));
  top.append(element("dl", {}, entry("Input", block(inputText(item)))));
  const isRight = (cell) => stateOf(cell) === "passing" && !cell.system;
  const cells = [...item.cells.filter((c) => !isRight(c)), ...item.cells.filter(isRight)];
  byId("case").append(...cells.map(cellSection));
}
