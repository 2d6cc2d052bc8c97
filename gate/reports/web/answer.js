// The parts that show a graded answer, in the table and in a case's own view.

import { element, marked, plural, styled } from "./dom.js";
import { gotOf, ownRuns, STATES, stateOf } from "./rows.js";

const OUTCOMES = {
  passed: ["✓", "passed", "good"],
  failed: ["✗", "failed", "bad"],
  ungraded: ["?", "not graded", "warn"],
};
const TONES = { passing: "good", fixed: "good", broke: "bad", worsened: "bad", failing: "bad" };

export function stateLabel(cell) {
  const state = stateOf(cell);
  const [words, title] = STATES[state];
  return element("b", { className: TONES[state] ?? "warn", title }, words);
}

export function outcomeLabel(answer) {
  const [sign, words, tone] = OUTCOMES[answer.outcome];
  return styled("b", tone, `${sign} ${words}`);
}

export function scoreLine({ score, threshold }) {
  if (score === undefined) return "";
  if (threshold === undefined) return styled("span", "score", `score ${score}`);
  const side = Number(score) < threshold ? "under" : "meets";
  return styled("span", "score", `score ${score}, ${side} the threshold of ${threshold}`);
}

export function runsLine(cell) {
  const outcomes = ownRuns(cell).map((place) => cell.answers[place].outcome);
  const passed = outcomes.filter((outcome) => outcome === "passed").length;
  const ungraded = outcomes.filter((outcome) => outcome === "ungraded").length;
  const graded = outcomes.length - ungraded;
  const hasRecord = cell.before && !cell.system;
  const [before, recorded] = hasRecord ? cell.before : [0, 0];
  if (!graded || (outcomes.length < 2 && recorded < 2)) return "";
  const signs = outcomes.map((outcome) => {
    const [sign, , tone] = OUTCOMES[outcome];
    return styled("span", tone, sign);
  });
  return styled(
    "span",
    "runs",
    element("span", { ariaHidden: "true" }, signs),
    ` passed ${passed} of ${plural(graded, ungraded ? "graded run" : "run")}`,
    recorded ? `; ${before} of ${recorded} before` : "",
  );
}

export const gotText = (cell, answer, most) => marked(gotOf(cell, answer), "ins", most);

// The acceptable answer that this one is held against.
export function wantedText(cell, answer, most) {
  return marked(answer.wanted ?? [cell.wanted[answer.nearest ?? 0]], "del", most);
}

// Each distinct answer of these runs, with the numbers of the runs that gave it.
export function byAnswer(cell, runs) {
  const numbers = new Map();
  for (const [index, place] of runs.entries()) {
    numbers.set(place, [...(numbers.get(place) ?? []), index + 1]);
  }
  return [...numbers].map(([place, runNumbers]) => [cell.answers[place], runNumbers]);
}
