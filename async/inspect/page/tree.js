"use strict";
// This file holds the rows: which they are from one reply to the next, and which of them the filter and the folds leave.
// They come flat, in reading order, and every pass over them is a loop: a tree may be 100,000 deep.

const MAX_INDENT = 16;

const $ = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

let rows = [];
// These hold keys, which outlast a refresh. A filter starts with nothing folded, and leaves the tree's folds alone.
const treeFolds = new Set(), filterFolds = new Set(), openStacks = new Set();
const canonical = (text) => text.normalize().toLowerCase();
const words = () => canonical($("filter").value).split(/\s+/).filter(Boolean);
const folds = () => (words().length ? filterFolds : treeFolds);

let lastKey = 0;
let keysByLook = new Map();

// setRows gives each new row the key of the row that it continues: the one with the same task, or one that looked the same.
function setRows(fresh) {
  const keysByTask = new Map(rows.filter((row) => row.id).map((row) => [row.id, row.key]));
  const known = keysByLook, taken = new Set(), path = [];
  keysByLook = new Map([...known].filter(([, key]) => treeFolds.has(key) || filterFolds.has(key) || openStacks.has(key)));
  for (const row of fresh) {
    row.parent = path[row.depth - 1];
    path[row.depth] = row;
    const look = [row.parent?.key, row.name, row.state, row.cancelled, row.waitsIn, row.waitingAt, row.startedAt].join("\n");
    const candidates = [keysByTask.get(row.id), known.get(look)];
    if (row.count > 1) candidates.reverse();
    row.key = candidates.find((key) => key && !taken.has(key)) ?? ++lastKey;
    taken.add(row.key);
    keysByLook.set(look, row.key);
  }
  rows = fresh;
}

// hasTask reports whether a row stands for the task with this ID. Its gaps are pairs: a step, and how often that repeats.
function hasTask(row, id) {
  let at = row.id;
  for (let i = 0; at < id && i < row.gaps?.length; i += 2) {
    const step = row.gaps[i];
    at += step * Math.min(row.gaps[i + 1], Math.ceil((id - at) / step));
  }
  return at === id;
}

function searchText(row) {
  return row.text ??= canonical([
    row.name, row.state, row.job && "job", row.cancelled && "cancelled", row.waitsIn, row.awaits, row.waitingAt,
    row.startedAt, row.stack,
  ].filter(Boolean).join("\n"));
}

// testFor returns a function that says whether a row has a word. "#12" is that task, or those very digits in a name.
function testFor(word) {
  if (!/^#\d+$/.test(word)) return (row) => searchText(row).includes(word);
  const id = Number(word.slice(1)), inName = new RegExp(`${word}(?!\\d)`);
  return (row) => {
    if (!hasTask(row, id)) return inName.test(row.name);
    row.picked = id;
    return true;
  };
}

// select returns the rows that match the filter and their upper ancestors, less those inside a fold.
function select() {
  const tests = words().map(testFor), closed = folds();
  for (const row of rows) {
    row.picked = row.below = row.matches = 0;
    if (tests.every((test) => test(row))) row.matches = row.picked ? 1 : row.count;
  }
  for (let i = rows.length - 1; i >= 0; i--) {
    const row = rows[i];
    if (row.parent) row.parent.below += row.below + row.matches;
  }
  for (const row of rows) {
    row.shown = row.matches + row.below > 0 && (!row.parent || (row.parent.shown && !closed.has(row.parent.key)));
  }
  // The ancestors of a deep match could fill the table by themselves and keep it out of sight.
  return rows.filter((row) => row.shown && (row.matches || row.depth <= MAX_INDENT));
}
