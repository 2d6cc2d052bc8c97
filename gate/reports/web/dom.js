export const byId = (id) => document.getElementById(id);

// A new element. Text only ever enters the page as text nodes. Falsy children are skipped.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) {
    if (child) node.append(child);
  }
  return node;
}

export const styled = (tag, className, ...children) => element(tag, { className }, children);

export const plural = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// The nodes of a text whose stretches are plain and marked in turn, each mark in a `tag`.
// A text of over `most` characters is cut, so that it starts near its first mark.
export function marked(stretches, tag, most = Infinity) {
  const [first, ...rest] = stretches;
  const isLong = stretches.join("").length > most;
  const skipsStart = isLong && rest.length && first.length > most / 2;
  let room = most;
  return [skipsStart ? `…${first.slice(-most / 4)}` : first, ...rest].map((text, place) => {
    if (room < 0) return "";
    const shown = text.length > room ? `${text.slice(0, room)}…` : text;
    room -= text.length;
    return place % 2 && shown ? element(tag, {}, shown) : shown;
  });
}

export const shortened = (text, most) => marked([text], "", most);

export function download(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
