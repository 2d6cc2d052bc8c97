// A whole input or answer: laid out if it is JSON, and folded if it is long.

import { element, marked, styled } from "./dom.js";

const LONGEST_ON_ONE_LINE = 60;
const LONGEST_OPEN = 1500;
const MOST_OPEN_LINES = 16;

function isLongJson(text) {
  if (text.length <= LONGEST_ON_ONE_LINE || !/^\s*[[{]/.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

// Long JSON, indented. It is not parsed, so that the marks stay put and no number is rounded.
function laidOut(stretches) {
  const marksSpace = stretches.some((text, place) => place % 2 && text && !text.trim());
  if (marksSpace || !isLongJson(stretches.join(""))) return stretches;
  let depth = 0;
  let last = "";
  let inString = false;
  let isEscaped = false;
  const newLine = () => `\n${"  ".repeat(depth)}`;
  const withSpacing = (letter) => {
    if (inString) {
      inString = isEscaped || letter !== '"';
      isEscaped = !isEscaped && letter === "\\";
      return letter;
    }
    if (!letter.trim()) return "";
    const follows = { opening: /[[{]/.test(last), comma: last === ",", colon: last === ":" };
    last = letter;
    inString = letter === '"';
    if (/[\]}]/.test(letter)) {
      depth -= 1;
      return follows.opening ? letter : newLine() + letter;
    }
    let lead = follows.colon ? " " : "";
    if (follows.opening || follows.comma) lead = newLine();
    if (/[[{]/.test(letter)) depth += 1;
    return lead + letter;
  };
  return stretches.map((text) => [...text].map(withSpacing).join(""));
}

// Stretches are plain and marked in turn.
export function wholeText(stretches, tag) {
  const shown = laidOut(stretches);
  const box = styled("div", shown === stretches ? "text" : "text json", marked(shown, tag));
  const text = box.textContent;
  if (text.length <= LONGEST_OPEN && text.split("\n").length <= MOST_OPEN_LINES) return box;
  const button = element("button", { type: "button", className: "unfold" });
  const toggle = () => {
    const isFolded = box.classList.toggle("folded");
    button.ariaExpanded = !isFolded;
    button.textContent = isFolded ? "Show all" : "Show less";
  };
  button.addEventListener("click", toggle);
  toggle();
  return [box, button];
}
