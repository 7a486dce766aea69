"use strict";
// The rows come flat, in reading order, and every pass over them is a loop: a tree may be 100,000 deep.
// Text from the program reaches the document only through textContent.

const BATCH = 500; // rows drawn at a time
const MAX_INDENT = 16;
const COUNTERS = {
  tasks: "Tasks", ready: "Ready", timers: "Timers", descriptors: "Descriptors",
  poolQueue: "Pool queue", turns: "Turns", stalls: "Stalls",
};

const $ = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

let rows = [];
let drawn = []; // the rows in the table
let limit = BATCH;
let cursor; // the key of the row that Tab reaches
// These hold keys, which outlast a refresh. A filter starts with nothing folded, and leaves the tree's folds alone.
const treeFolds = new Set(), filterFolds = new Set(), openStacks = new Set();
const words = () => $("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
const folds = () => (words().length ? filterFolds : treeFolds);

function add(parent, tag, className, text = "") {
  const node = parent.appendChild(document.createElement(tag));
  node.className = className;
  node.textContent = text;
  return node;
}

function load(page) {
  const data = JSON.parse(page.getElementById("data").textContent);
  const path = [];
  rows = data.rows;
  for (const row of rows) {
    row.ids ??= [];
    row.key = row.ids[0] ?? 0;
    row.parent = path[row.depth - 1];
    path[row.depth] = row;
    if (data.partial) openStacks.add(row.key);
  }
  $("counts").replaceChildren();
  for (const [key, label] of Object.entries(COUNTERS)) {
    const pair = add($("counts"), "div", "");
    add(pair, "dt", "", label);
    add(pair, "dd", key === "stalls" && data.counts.stalls ? "bad" : "", number(data.counts[key]));
  }
  notify(data.notice);
  document.querySelector("table").classList.toggle("debugging", rows.some((row) => row.age || row.startedAt));
  draw();
}

function notify(text) {
  $("notice").textContent = text;
  $("notice").hidden = !text;
}

function searchText(row) {
  return row.text ??= [
    row.name, row.state, row.job && "job", row.cancelled && "cancelled", row.waitsIn, row.awaits, row.waitingAt,
    row.startedAt, row.stack, ...row.ids.map((id) => `#${id}`),
  ].filter(Boolean).join("\n").toLowerCase();
}

// select returns the rows that match the filter and their upper ancestors, less those inside a fold.
function select() {
  const wanted = words(), folded = folds();
  for (const row of rows) {
    row.matches = wanted.every((word) => searchText(row).includes(word));
    row.below = 0;
  }
  for (let i = rows.length - 1; i >= 0; i--) {
    const row = rows[i];
    if (row.parent) row.parent.below += row.below + (row.matches ? row.count : 0);
  }
  for (const row of rows) {
    row.shown = (row.matches || row.below > 0) && (!row.parent || (row.parent.shown && !folded.has(row.parent.key)));
  }
  const shown = rows.filter((row) => row.shown);
  // The ancestors of a deep match could fill the table by themselves and keep it out of sight.
  return shown.filter((row) => row.matches || row.depth <= MAX_INDENT);
}

function draw() {
  const hadFocus = $("rows").contains(document.activeElement);
  const shown = select();
  drawn = shown.slice(0, limit);
  $("rows").replaceChildren();
  drawn.forEach(drawRow);
  const current = drawn.find((row) => row.key === cursor) ?? drawn[0];
  if (current) moveTo(current, hadFocus);

  const total = (some) => some.reduce((sum, row) => sum + row.count, 0);
  const tasks = counted(total(rows), "task"), left = shown.length - drawn.length;
  $("status").textContent = words().length
    ? `${number(total(rows.filter((row) => row.matches)))} of ${tasks} match`
    : `${tasks} in ${counted(rows.length, "row")}`;
  $("more").hidden = left === 0;
  $("more").textContent = `Show more (${counted(left, "row")} left)`;
}

function drawRow(row) {
  const folded = folds().has(row.key);
  const tr = (row.element = add($("rows"), "tr", row.matches ? "task" : "task context"));
  tr.tabIndex = -1;
  tr.style.setProperty("--indent", Math.min(row.depth, MAX_INDENT));
  tr.ariaLevel = row.depth + 1;
  if (row.below) tr.ariaExpanded = !folded;
  tr.onkeydown = (event) => onRowKey(event, row);
  tr.onclick = () => {
    if (!getSelection().isCollapsed) return; // the reader is copying a name
    moveTo(row, true);
    if (row.below) toggle(folds(), row);
  };

  const name = add(tr, "td", "");
  add(name, "span", "twist");
  add(name, "span", "name", row.name);
  const ids = row.ids.map((id) => `#${id}`).join(", ");
  if (row.count > 1) add(name, "span", "pill count", `×${number(row.count)}`).title = ids + (row.count > row.ids.length ? ", …" : "");
  else add(name, "span", "dim", ids);
  if (row.depth > MAX_INDENT) add(name, "span", "dim", `depth ${number(row.depth)}`);
  if (row.below && folded) add(name, "span", "dim", `+${number(row.below)} below`);

  const state = add(tr, "td", "");
  for (const word of [row.state, row.job && "job", row.cancelled && "cancelled"]) {
    if (word) add(state, "span", `pill ${word}`, word);
  }

  const waits = add(tr, "td", "");
  if (row.waitsIn) add(waits, "span", "code", row.waitsIn);
  if (row.awaits) add(waits, "span", "", `for ${row.awaits}`);
  if (row.waitingAt) add(waits, "span", "code dim", row.waitingAt);
  add(tr, "td", "debug code dim", row.startedAt);
  add(tr, "td", "debug age dim", row.age);
  if (row.stack) drawStack(row, waits);
}

function drawStack(row, cell) {
  const button = add(cell, "button", "", "stack");
  button.tabIndex = -1;
  button.ariaPressed = openStacks.has(row.key);
  button.onclick = (event) => {
    event.stopPropagation();
    moveTo(row, true);
    toggle(openStacks, row);
  };
  if (!openStacks.has(row.key)) return;
  const td = add(add($("rows"), "tr", "stack"), "td", "");
  td.colSpan = 5;
  td.style.setProperty("--indent", Math.min(row.depth, MAX_INDENT));
  add(td, "pre", "", row.stack);
}

function toggle(set, row) {
  if (!set.delete(row.key)) set.add(row.key);
  draw();
}

function moveTo(row, focus) {
  if (!row?.element?.isConnected) return;
  for (const tr of $("rows").querySelectorAll('[tabindex="0"]')) tr.tabIndex = -1;
  cursor = row.key;
  row.element.tabIndex = 0;
  if (focus) row.element.focus();
}

const plain = (event) => !event.ctrlKey && !event.metaKey && !event.altKey;

function onRowKey(event, row) {
  const at = drawn.indexOf(row), folded = folds().has(row.key);
  const fold = () => row.below && toggle(folds(), row);
  const action = {
    ArrowDown: () => moveTo(drawn[at + 1], true),
    ArrowUp: () => moveTo(drawn[at - 1], true),
    ArrowLeft: () => (row.below && !folded ? fold() : moveTo(row.parent, true)),
    ArrowRight: () => (folded ? fold() : row.below && moveTo(drawn[at + 1], true)),
    Home: () => moveTo(drawn[0], true),
    End: () => moveTo(drawn.at(-1), true),
    Enter: fold,
    " ": fold,
    s: () => row.stack && toggle(openStacks, row),
  }[event.key];
  if (action && plain(event)) {
    event.preventDefault();
    action();
  }
}

async function refresh(stacks) {
  const url = new URL(location.href);
  url.searchParams.set("stacks", stacks);
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
    load(new DOMParser().parseFromString(await response.text(), "text/html"));
  } catch (error) {
    notify(`Could not refresh, so this is the previous snapshot: ${error.message}`);
  }
}

$("filter").oninput = () => {
  filterFolds.clear();
  limit = BATCH;
  draw();
};
$("filter").onkeydown = (event) => {
  if (event.key !== "ArrowDown" && event.key !== "Enter") return;
  event.preventDefault();
  moveTo(drawn.find((row) => row.matches), true);
};
document.onkeydown = (event) => {
  if (event.key !== "/" || !plain(event) || event.target === $("filter")) return;
  event.preventDefault();
  $("filter").focus();
};
$("fold").onclick = () => {
  const folded = folds();
  for (const row of rows) if (row.below) folded.add(row.key);
  draw();
};
$("unfold").onclick = () => {
  folds().clear();
  draw();
};
$("more").onclick = () => {
  const first = limit;
  limit += BATCH;
  draw();
  moveTo(drawn[first], true);
};
$("stacks").onclick = () => refresh(1);
$("refresh").onclick = () => refresh(0);
load(document);
