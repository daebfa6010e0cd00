// Sorting, folding and keys. The pages can be read without it.
"use strict";

/** @typedef {{row: HTMLTableRowElement, name: string, path: string, children: Entry[]}} Entry */

/**
 * The rows of a table as a tree, by their depths.
 * @param {HTMLTableElement} table
 * @returns {Entry[]}
 */
function entriesOf(table) {
  const open = [{path: "", children: []}];
  for (const row of table.tBodies[0].rows) {
    open.length = Number(row.dataset.depth ?? 0) + 1;
    const parent = open[open.length - 1], name = row.cells[0].textContent;
    open.push({row, name, path: parent.path + name.toLowerCase(), children: []});
    parent.children.push(open[open.length - 1]);
  }
  return open[0].children;
}

/**
 * @param {Entry[]} entries
 * @param {(a: Entry, b: Entry) => number} compare
 * @param {DocumentFragment} into
 * @returns {void}
 */
function arrange(entries, compare, into) {
  for (const entry of entries.sort(compare)) {
    into.append(entry.row);
    arrange(entry.children, compare, into);
  }
}

/**
 * @param {HTMLTableElement} table
 * @param {Entry[]} entries
 * @returns {void}
 */
function makeSortable(table, entries) {
  const headings = [...table.tHead.rows[0].cells];
  const collator = new Intl.Collator(undefined, {numeric: true});
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : heading.dataset.first === "descending";
    const key = entry => Number(entry.row.cells[column].dataset.key);
    const rising = (a, b) => column ? key(a) - key(b) : collator.compare(a.name, b.name);
    // Rows with nothing to measure come last either way.
    const compare = (a, b) => column && (isNaN(key(a)) || isNaN(key(b)))
      ? isNaN(key(a)) - isNaN(key(b)) : descending ? rising(b, a) : rising(a, b);
    headings.forEach(other => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const rows = document.createDocumentFragment();
    arrange(entries, compare, rows);
    table.tBodies[0].append(rows);
  }));
}

/**
 * Shows the rows that match and are not folded away. A search looks into folded folders too.
 * @param {Entry[]} entries
 * @param {string} sought
 * @param {boolean} folded
 * @returns {boolean} whether any of them matches
 */
function show(entries, sought, folded) {
  let any = false;
  for (const {row, path, children} of entries) {
    const closed = !sought && row.querySelector("[aria-expanded=false]") !== null;
    const matches = show(children, sought, folded || closed) || path.includes(sought);
    row.hidden = folded || !matches;
    any ||= matches;
  }
  return any;
}

/** @type {Map<string, () => void>} */
const keys = new Map();

/** @param {HTMLTableElement} tree */
function startIndex(tree) {
  const entries = entriesOf(tree), filter = document.getElementById("filter");
  const refresh = () => show(entries, filter.value.trim().toLowerCase(), false);
  makeSortable(tree, entries);
  filter.hidden = false;
  filter.addEventListener("input", refresh);
  keys.set("/", () => filter.focus());
  tree.addEventListener("click", event => {
    const folder = event.target.closest("[aria-expanded]");
    if (!folder) return;
    folder.setAttribute("aria-expanded", folder.getAttribute("aria-expanded") === "false");
    refresh();
  });
}

/** @param {HTMLElement} source */
function startSource(source) {
  // Missed lines with no other code between them are one stop.
  const stops = [];
  let afterMissed = false;
  for (const line of source.querySelectorAll(".covered, .partial, .missed")) {
    const missed = line.classList.contains("missed");
    if (missed ? !afterMissed : line.classList.contains("partial")) stops.push(Number(line.id.slice(1)));
    afterMissed = missed;
  }
  const here = () => Number(location.hash.slice(2)) || 0;
  const moves = [
    ["next", "n", () => stops.find(line => line > here()) ?? stops[0]],
    ["previous", "p", () => stops.filter(line => line < here()).pop() ?? stops[stops.length - 1]],
  ];
  for (const [id, key, choose] of stops.length ? moves : []) {
    const button = document.getElementById(id), go = () => location.replace(`#L${choose()}`);
    button.hidden = false;
    button.addEventListener("click", go);
    keys.set(key, go);
  }
  keys.set("b", () => document.getElementById("all-branches")?.click());
  keys.set("u", () => document.querySelector("h1 a").click());
  source.addEventListener("click", event => {
    if (event.target.matches("button")) event.target.parentElement.classList.toggle("toggled");
  });
  const functions = document.querySelector("#functions table");
  if (functions) makeSortable(functions, entriesOf(functions));
}

if (document.getElementById("tree")) startIndex(document.getElementById("tree"));
else startSource(document.getElementById("source"));

document.addEventListener("keydown", event => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.id === "filter") return;
  if (!keys.has(event.key)) return;
  event.preventDefault();
  keys.get(event.key)();
});
