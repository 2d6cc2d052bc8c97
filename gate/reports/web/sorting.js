// Sorting a table by a column. The address keeps its order, under `sort.` and the table's id.

import { element } from "./dom.js";
import { sortedBy } from "./rows.js";
import { go, readState } from "./state.js";

const unsortedRows = new Map();
const titlesOf = (table) => [...table.tHead.rows[0].cells];

export function makeSortable(table) {
  unsortedRows.set(table, [...table.tBodies[0].rows]);
  for (const [index, title] of titlesOf(table).entries()) {
    const button = element("button", { type: "button" }, title.textContent);
    button.addEventListener("click", () => {
      const key = `sort.${table.id}`;
      const upward = String(index + 1);
      const cycle = { [upward]: `-${upward}`, [`-${upward}`]: undefined };
      const now = readState()[key];
      go({ [key]: now in cycle ? cycle[now] : upward, page: undefined });
    });
    title.replaceChildren(button);
  }
}

function sortKey(cell) {
  if (!cell.matches(".n, [data-order]")) return cell.textContent;
  const text = cell.dataset.order ?? cell.textContent;
  const figure = Number.parseFloat(text.replace("−", "-").replace(/[<,]/g, ""));
  return Number.isNaN(figure) ? -Number.MAX_VALUE : figure;
}

export function showOrders(state) {
  for (const [table, unsorted] of unsortedRows) {
    const order = Number(state[`sort.${table.id}`]) || 0;
    if (order === Number(table.dataset.order ?? 0)) continue;
    table.dataset.order = order;
    const column = Math.abs(order) - 1;
    const titles = titlesOf(table);
    const direction = order > 0 ? "ascending" : "descending";
    for (const [index, title] of titles.entries()) {
      title.ariaSort = index === column ? direction : null;
    }
    // The table of cases starts empty, and is sorted with its data.
    const keyOf = (row) => sortKey(row.cells[column]);
    table.tBodies[0].append(...(titles[column] ? sortedBy(unsorted, keyOf, order) : unsorted));
  }
}
