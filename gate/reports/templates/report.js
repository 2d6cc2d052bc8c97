"use strict";
const PAGE_SIZE = 50;
const STATE_WORDS = { broke: "newly failing", fixed: "fixed", flaky: "flaky" };
const byId = (id) => document.getElementById(id);

const rows = JSON.parse(byId("data").textContent).flatMap(([id, repeat, input, tags, grades]) => {
  const item = { id, repeat, input, tags, text: [id, input, ...tags].join(" ").toLowerCase() };
  return grades.map(([field, passed, state, score, wanted, got, reason]) => (
    { item, field, passed, state, score, wanted, got, reason }
  ));
});
rows.sort((a, b) => (b.state === "broke") - (a.state === "broke"));
let matching = [];
let start = 0;

// Text only ever enters the page as text nodes.
function element(tag, children, className = "") {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Both texts as nodes, with the words outside their longest common subsequence marked.
function difference(wanted, got) {
  const [a, b] = [wanted, got].map((text) => text.match(/[\p{L}\p{N}\p{M}_]+|\s+|./gsu) ?? []);
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  const worth = (token) => (token.trim() ? 4 : 1);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const both = a[i] === b[j] ? common[i + 1][j + 1] + worth(a[i]) : 0;
      common[i][j] = Math.max(both, common[i + 1][j], common[i][j + 1]);
    }
  }
  const left = [], right = [];
  const marked = (tag, token) => (token.trim() ? element(tag, [token]) : token);
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    if (a[i] === b[j]) {
      left.push(a[i++]);
      right.push(b[j++]);
    } else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) {
      left.push(marked("del", a[i++]));
    } else {
      right.push(marked("ins", b[j++]));
    }
  }
  return { left, right, likeness: common[0][0] / (a.length + b.length || 1) };
}

function folded(label, text) {
  return element("details", [element("summary", [label]), text]);
}

function tableRow({ item, field, passed, state, score, wanted, got, reason }) {
  const options = wanted.map((text) => ({ text, ...difference(text, got) }));
  const [nearest, ...others] = options.sort((a, b) => b.likeness - a.likeness);
  const alternatives = others.map(({ text }) => text).join("\n\n");
  const outcome = STATE_WORDS[state] ?? (passed ? "passing" : "failing");
  const figure = score > 0 && score < 1 ? ` · ${score.toFixed(2)}` : "";
  const cells = [
    [item.id + (item.repeat ? ` #${item.repeat}` : ""), element("small", [item.tags.join(", ")])],
    [field],
    [item.input.length > 110 ? folded(`${item.input.slice(0, 90)}…`, item.input) : item.input],
    [...nearest.left, others.length ? folded(`or ${others.length} more`, alternatives) : ""],
    nearest.right,
    [element("b", [outcome + figure], passed ? "good" : "bad"), reason],
  ];
  return element("tr", cells.map((children) => element("td", children)));
}

function show(from) {
  if (from < 0 || (from && from >= matching.length)) return;
  start = from;
  const page = matching.slice(start, start + PAGE_SIZE);
  byId("table").tBodies[0].replaceChildren(...page.map(tableRow));
  byId("shown").textContent = page.length
    ? `${start + 1} to ${start + page.length} of ${matching.length}`
    : "Nothing matches";
  // Not `disabled`, which would drop the keyboard's focus.
  byId("previous").ariaDisabled = start === 0;
  byId("next").ariaDisabled = start + PAGE_SIZE >= matching.length;
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [field, state] = [byId("field").value, byId("state").value];
  const has = (row, word) => {
    row.text ??= [row.field, ...row.wanted, row.got, row.reason].join(" ").toLowerCase();
    return row.item.text.includes(word) || row.text.includes(word);
  };
  matching = rows.filter((row) => (!field || row.field === field)
    && ["", row.state, row.passed ? "passing" : "failing"].includes(state)
    && words.every((word) => has(row, word)));
  show(0);
}

for (const name of new Set(rows.map((row) => row.field))) byId("field").add(new Option(name, name));
if (rows.every((row) => row.passed)) byId("state").value = "";
for (const id of ["search", "field", "state"]) byId(id).addEventListener("input", filter);
byId("previous").addEventListener("click", () => show(start - PAGE_SIZE));
byId("next").addEventListener("click", () => show(start + PAGE_SIZE));
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
});
for (const link of document.querySelectorAll("#fields a")) {
  link.addEventListener("click", () => { document.querySelector(link.hash).open = true; });
}
filter();
