// A case's images and PDFs.

import { element, styled } from "./dom.js";
import { model } from "./rows.js";

const NOT_IN_QUESTION = "A report holds only the files of cases in question.";
const DRAWN_EVERYWHERE = /^image\/(?!tiff|heic)/;

const isDrawn = (scan) => DRAWN_EVERYWHERE.test(scan?.type ?? "");

function image(scan, properties) {
  return element("img", { src: `data:${scan.type};base64,${scan.base64}`, ...properties });
}

// A browser opens a file from such an address, though not from a `data:` one.
function blobAddress(scan) {
  if (!scan.address) {
    const bytes = Uint8Array.from(atob(scan.base64), (letter) => letter.charCodeAt(0));
    scan.address = URL.createObjectURL(new Blob([bytes], { type: scan.type }));
  }
  return scan.address;
}

export function thumbnail(item) {
  const scan = item.scans?.map(([, hash]) => model.scans[hash]).find(isDrawn);
  return scan && image(scan, { className: "thumbnail", alt: "" });
}

export function scanFigure([name, hash]) {
  const scan = model.scans[hash] ?? { why_absent: NOT_IN_QUESTION };
  if (scan.why_absent) return styled("p", "soft", `${name} is not shown. ${scan.why_absent}`);
  const href = blobAddress(scan);
  const isPdf = scan.type === "application/pdf";
  const isShown = isDrawn(scan) || (isPdf && navigator.pdfViewerEnabled);
  const caption = (words, way) =>
    element("figcaption", {}, `${name} · `, element("a", { href, ...way }, words));
  if (!isShown) {
    return element("figure", {}, caption("Save", { download: name.split(/[/\\]/).pop() }));
  }
  const view = isPdf ? element("iframe", { src: href, title: name }) : image(scan, { alt: name });
  return element("figure", {}, caption("Open in full size", { target: "_blank" }), view);
}
