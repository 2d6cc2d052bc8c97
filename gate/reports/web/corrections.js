// Corrections to labels: the controls that make them, and the file that `gate accept` reads.

import { byId, download, element, plural, styled } from "./dom.js";
import { model, ownRuns, rows } from "./rows.js";

// Under the report's own id, so that they do not turn up in that of another run.
const STORAGE_KEY = `fieldgate-corrections-${model.id}`;
const FILE_NAME = "corrections.json";

// By the row's number: `{ right }` with the place of an answer, or `{ typed }` with a text.
let corrections = {};
let isStored = true;
const rowNumbers = new Map(rows.map(({ cell }, number) => [cell, number]));

const correctionOf = (cell) => corrections[rowNumbers.get(cell)];
const jsonOf = (cell, answer) => (answer.json === undefined ? cell.label : answer.json);

// Put together as text, since parsing the labels would round a long number.
function entryOf({ item, cell }, { right, typed }) {
  const answers = ownRuns(cell).map((place) => jsonOf(cell, cell.answers[place]));
  const value = typed ? JSON.stringify(typed) : cell.answers[right].json;
  return (
    `{"id": ${JSON.stringify(item.id)}, "field": ${JSON.stringify(cell.field)}, ` +
    `"label": ${cell.label}, "answers": [${answers.filter(Boolean).join(", ")}], ` +
    `"accept": ${value}, "typed": ${Boolean(typed)}}`
  );
}

const entries = () =>
  Object.entries(corrections).map(([number, correction]) => entryOf(rows[number], correction));

function saveFile() {
  const head = `"format": 1, "eval_set_sha256": ${JSON.stringify(model.pin)}`;
  const text = `{${head}, "corrections": [\n${entries().join(",\n")}\n]}\n`;
  download(FILE_NAME, text, "application/json");
}

// What each control on the page does to agree with the corrections.
const refreshers = new WeakMap();

function refreshing(control, refresh) {
  control.classList.add("correcting");
  refreshers.set(control, refresh);
  refresh();
  return control;
}

function showCorrections() {
  for (const [cell, number] of rowNumbers) cell.isCorrected = number in corrections;
  for (const control of document.querySelectorAll(".correcting")) refreshers.get(control)();
  const count = Object.keys(corrections).length;
  byId("corrections").hidden = !count;
  byId("corrected").textContent = plural(count, "correction");
  byId("unstored").hidden = isStored;
}

// A browser may refuse storage to a file, or have no room left.
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    isStored = false;
  }
  showCorrections();
}

function load() {
  withStorage((storage) => {
    corrections = JSON.parse(storage.getItem(STORAGE_KEY)) ?? {};
  });
}

function correct(cell, correction) {
  if (correction) corrections[rowNumbers.get(cell)] = correction;
  else delete corrections[rowNumbers.get(cell)];
  withStorage((storage) => storage.setItem(STORAGE_KEY, JSON.stringify(corrections)));
}

export function rightButton(cell, answer) {
  const place = cell.answers.indexOf(answer);
  if (!answer.may_be_right || !ownRuns(cell).includes(place)) return "";
  const button = element("button", { type: "button", className: "right" }, "Mark as right");
  const isMarked = () => correctionOf(cell)?.right === place;
  button.addEventListener("click", () => correct(cell, isMarked() ? undefined : { right: place }));
  return refreshing(button, () => {
    button.ariaPressed = isMarked();
  });
}

export function labelInput(cell) {
  const input = element("input", {
    className: "label",
    ariaLabel: `Right label of ${cell.field}`,
    placeholder: "Type it, if the wanted one is wrong",
    autocomplete: "off",
  });
  input.addEventListener("input", () =>
    correct(cell, input.value.trim() ? { typed: input.value } : undefined),
  );
  return refreshing(input, () => {
    if (input !== document.activeElement) input.value = correctionOf(cell)?.typed ?? "";
  });
}

export function typedLabel(cell) {
  const note = styled("small", "");
  return refreshing(note, () => {
    const typed = correctionOf(cell)?.typed;
    note.textContent = typed ? `corrected to ${typed}` : "";
  });
}

export function startCorrections() {
  byId("save").addEventListener("click", saveFile);
  // The report may be open in another tab too.
  addEventListener("storage", load);
  load();
}
