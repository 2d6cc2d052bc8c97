// Shows the view that the address names, and wires up the controls.

import { showCase } from "./case.js";
import { startCorrections } from "./corrections.js";
import { downloadCsv } from "./csv.js";
import { byId } from "./dom.js";
import { fillControls, listed, pageOf, showList } from "./list.js";
import { matching } from "./rows.js";
import { makeSortable, showOrders } from "./sorting.js";
import { address, go, readState } from "./state.js";

// The filters that mean nothing in another field, cleared.
const WITHIN_A_FIELD = Object.fromEntries(
  ["class", "wanted", "got", "bin", "cause"].map((key) => [key, undefined]),
);
let renderedHash;
let openCase;

function render() {
  if (renderedHash === location.hash) return;
  renderedHash = location.hash;
  const state = readState();
  const matches = listed(state);
  const lastCase = openCase;
  openCase = state.case;
  byId("overview").hidden = openCase !== undefined;
  byId("case").hidden = openCase === undefined;
  showOrders(state);
  if (openCase !== undefined) {
    showCase(state, matches);
    scrollTo(0, 0);
    byId("case-title").focus({ preventScroll: true });
  } else {
    showList(state, matches);
    if (lastCase !== undefined) returnTo(lastCase);
  }
}

function toTheCases() {
  byId("cases").scrollIntoView();
  byId("cases-title").focus({ preventScroll: true });
}

function returnTo(id) {
  const link = [...byId("cases").querySelectorAll("td a")].find((each) => each.textContent === id);
  if (link) link.focus();
  else toTheCases();
}

function change(changes, options) {
  go({ ...changes, page: changes.page }, options);
  render();
}

function turnPage(step) {
  const state = readState();
  const { page, last } = pageOf(state, listed(state));
  if (page + step >= 1 && page + step <= last) change({ page: page + step });
}

function followLink(event) {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const orders = Object.entries(readState()).filter(([key]) => key.startsWith("sort."));
  const target = Object.fromEntries(new URLSearchParams(link.getAttribute("href").slice(1)));
  location.hash = address(Object.fromEntries(orders), target);
  const isWayBack = link.closest("nav");
  render();
  if (openCase === undefined && !isWayBack) toTheCases();
}

function search() {
  // Back undoes a search, not each of its letters.
  change({ q: byId("q").value || undefined }, { replace: "q" in readState() });
}

function openById(event) {
  event.preventDefault();
  change({ case: byId("id").value.trim(), page: readState().page });
}

function jumpToSearch(event) {
  if (event.key !== "/" || event.target.matches("input") || openCase !== undefined) return;
  event.preventDefault();
  byId("q").focus();
}

startCorrections();
fillControls();
for (const table of document.querySelectorAll(".sortable, #table")) makeSortable(table);
for (const key of ["system", "show"]) {
  byId(key).addEventListener("input", () => change({ [key]: byId(key).value || undefined }));
}
byId("field").addEventListener("input", () =>
  change({ ...WITHIN_A_FIELD, field: byId("field").value || undefined }),
);
byId("q").addEventListener("input", search);
byId("find").addEventListener("submit", openById);
byId("previous").addEventListener("click", () => turnPage(-1));
byId("next").addEventListener("click", () => turnPage(1));
byId("export").addEventListener("click", () => downloadCsv(matching(readState())));
byId("skip").addEventListener("click", () => {
  change({ case: undefined });
  toTheCases();
});
document.addEventListener("click", followLink);
document.addEventListener("keydown", jumpToSearch);
addEventListener("hashchange", render);
render();
// A shared link starts at the cases that it chose.
if (openCase === undefined && Object.keys(readState()).some((key) => !key.startsWith("sort."))) {
  toTheCases();
}
