// The chosen rows as a CSV file.

import { download } from "./dom.js";
import { firstSystem, ownRuns, STATES, stateOf, textOf, wasOf, worstOf } from "./rows.js";

const passedRuns = (cell) => ownRuns(cell).filter((n) => cell.answers[n].outcome === "passed");

const COLUMNS = {
  id: ({ item }) => item.id,
  run: ({ cell }) => cell.system,
  field: ({ cell }) => cell.field,
  result: ({ cell }) => STATES[stateOf(cell)][0],
  input: ({ item }) => item.input,
  wanted: ({ cell }) => cell.wanted.join(" OR "),
  was: ({ cell }) => wasOf(cell)?.join(" OR "),
  now: ({ cell }) => textOf(cell, worstOf(cell)),
  answer: ({ cell }) => textOf(cell, worstOf(cell)),
  score: ({ cell }) => worstOf(cell).score,
  threshold: ({ cell }) => worstOf(cell).threshold,
  runs: ({ cell }) => ownRuns(cell).length,
  passed: ({ cell }) => passedRuns(cell).length,
  reason: ({ cell }) => worstOf(cell).reason ?? worstOf(cell).lines?.summary,
  tags: ({ item }) => item.tags.join(", "),
};
const FIGURES = ["score", "threshold", "runs", "passed"];
// A spreadsheet would run these as a formula, or drop a leading zero or the digits after 15.
const NOT_LEFT_AS_TEXT = /^\s*[=+\-@＝＋－＠]|^[\t\r']|^0\d+$|^\d{16,}$/;

function csvCell(value, isFigure) {
  const text = String(value ?? "");
  const guard = !isFigure && NOT_LEFT_AS_TEXT.test(text) ? "'" : "";
  return `"${guard}${text.replaceAll('"', '""')}"`;
}

export function downloadCsv(chosen) {
  const unused = firstSystem ? ["was", "now"] : ["run", "answer"];
  const names = Object.keys(COLUMNS).filter((name) => !unused.includes(name));
  const lines = chosen.map((row) =>
    names.map((name) => csvCell(COLUMNS[name](row), FIGURES.includes(name))),
  );
  const text = [names, ...lines].map((cells) => `${cells.join(",")}\r\n`).join("");
  // Without the byte order mark, Excel does not read the file as UTF-8.
  download("fieldgate-cases.csv", `\ufeff${text}`, "text/csv");
}
