"use strict";

function sortKey(cell) {
  const text = cell ? cell.textContent.trim() : "";
  const time = text.match(/^(?:([\d.]+) h ?)?(?:([\d.]+) min ?)?(?:([\d.]+) s)?$/);
  if (text && time) return [(time[1] || 0) * 3600 + (time[2] || 0) * 60 + Number(time[3] || 0), text];
  return [parseFloat(text.replace(/^[<>] /, "").replace(/^(-?)inf$/, "$1Infinity")), text];
}

// Numbers come before words.
function compareKeys([leftNumber, leftText], [rightNumber, rightText]) {
  return isNaN(leftNumber) - isNaN(rightNumber) || leftNumber - rightNumber ||
    collator.compare(leftText, rightText);
}

function sortBy(header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const rows = [...header.closest("table").rows].slice(1)
    .map(row => ({ row, key: sortKey(row.cells[header.cellIndex]) }))
    .sort((left, right) => sign * compareKeys(left.key, right.key));
  header.parentNode.after(...rows.map(({ row }) => row));
}

// A file of its own has no style sheet, so each element takes its styles along.
function standalone(svg) {
  const copy = svg.cloneNode(true);
  const copies = [copy, ...copy.querySelectorAll("*")];
  [svg, ...svg.querySelectorAll("*")].forEach((element, index) => {
    const style = getComputedStyle(element);
    for (const name of ["color", "fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "opacity",
      "font-family", "font-size", "font-weight", "text-anchor"]) copies[index].style.setProperty(name, style.getPropertyValue(name));
  });
  copy.style.background = getComputedStyle(document.body).backgroundColor;
  return "data:image/svg+xml;charset=utf-8," + encodeURIComponent(new XMLSerializer().serializeToString(copy));
}

const collator = new Intl.Collator(undefined, { numeric: true });

for (const table of document.querySelectorAll("table:not(.heat)")) {
  if (table.rows.length < 3) continue;
  for (const header of table.rows[0].querySelectorAll("th")) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    button.addEventListener("click", () => sortBy(header));
    header.append(button);
  }
}

for (const chart of document.querySelectorAll("figure > svg")) {
  const link = document.createElement("a");
  const name = chart.getAttribute("aria-label") || "chart";
  Object.assign(link, { className: "save", textContent: "Save as SVG", href: "#", download: name.replace(/\W+/g, "-") + ".svg" });
  link.addEventListener("click", () => { link.href = standalone(chart); });
  chart.after(link);
}

let closed = [];
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll("details:not([open])")];
  for (const details of closed) details.open = true;
});
addEventListener("afterprint", () => { for (const details of closed) details.open = false; });
