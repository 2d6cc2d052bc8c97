// The tables of a list of records, and of a document's leaves.

import { element, marked, styled } from "./dom.js";

const FATE_TONES = { right: "soft", wrong: "bad", missing: "bad", extra: "bad" };
const FATE_MARKS = { missing: "del", extra: "ins" };

function recordCell(value, fate) {
  if (Array.isArray(value)) {
    const [wanted, got] = value;
    const instead = styled("small", "", "wanted ", element("del", {}, wanted));
    return styled("td", "wrong", element("ins", {}, got), instead);
  }
  const mark = value && FATE_MARKS[fate];
  return element("td", {}, mark ? element(mark, {}, value) : value);
}

function recordRow([fate, cells], index) {
  const number = element("th", { scope: "row" }, fate === "extra" ? "+" : String(index + 1));
  const values = cells.map((value) => recordCell(value, fate));
  return styled("tr", fate, number, styled("td", FATE_TONES[fate], fate), values);
}

function tableOf(columns, body) {
  const titles = columns.map((title) => element("th", { scope: "col" }, title));
  const head = element("thead", {}, element("tr", {}, titles));
  const table = styled("table", "records", head, element("tbody", {}, body));
  return element("div", { className: "wide", tabIndex: 0 }, table);
}

// Lines are numbered as they stand in the wanted list. Those at fault come first.
export function recordsTable({ columns, rows: lines }) {
  const entries = [...lines.entries()];
  const isRight = ([, [fate]]) => fate === "right";
  const ordered = [...entries.filter((e) => !isRight(e)), ...entries.filter(isRight)];
  const body = ordered.map(([index, row]) => recordRow(row, index));
  return tableOf(["Line", "Result", ...columns], body);
}

export function leavesTable(leaves) {
  const body = leaves.map(([path, faults, wanted, got]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, path),
      styled("td", faults ? "bad" : "soft", faults || "right"),
      element("td", {}, marked(wanted, "del")),
      element("td", {}, marked(got, "ins")),
    ),
  );
  return tableOf(["Path", "Result", "Wanted", "Got"], body);
}
