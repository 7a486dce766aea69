"use strict";
// This file holds the rows: which they are from one reply to the next, and which of them the filter and the folds leave.
// They come flat, in reading order, and every pass over them is a loop: a tree may be 100,000 deep.

const MAX_INDENT = 16;

const $ = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

// HIDDEN matches the control characters, and those that change the direction of the text around them.
const HIDDEN = /(?!\n)[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const BLANK = /^[\s\p{Default_Ignorable_Code_Point}\u2800]+$/u;
const escaped = (character) => `\\u{${character.codePointAt(0).toString(16)}}`;

// legible spells out what would make a text blank or read backwards.
const legible = (text = "") => (BLANK.test(text) ? `"${text.replace(/[^ ]/gu, escaped)}"` : text.replace(HIDDEN, escaped));

let rows = [];
// These hold keys, which outlast a refresh. A filter starts with nothing folded, and leaves the tree's folds alone.
const treeFolds = new Set(), filterFolds = new Set(), openStacks = new Set(), openRows = new Set();
const canonical = (text) => text.normalize().toLowerCase();
const words = () => canonical($("filter").value).split(/\s+/).filter(Boolean);
const folds = () => (words().length ? filterFolds : treeFolds);

// Each loop numbers its own tasks.
const taskKey = (row, id) => `${row.loop.key}#${id}`;

let lastKey = 0;
let keysByLook = new Map();

// setRows gives each new row the key of the row that it continues: the one with the same task, or one that looked the same.
function setRows(fresh, time) {
  const keysByTask = new Map(rows.filter((row) => row.id).map((row) => [taskKey(row, row.id), row.key]));
  const known = keysByLook, taken = new Set(), path = [];
  keysByLook = new Map([...known].filter(([, key]) => [treeFolds, filterFolds, openStacks, openRows].some((set) => set.has(key))));
  for (const row of fresh) {
    for (const field of ["name", "awaits", "waitsIn"]) row[field] = legible(row[field]);
    row.parent = path[row.depth - 1];
    path[row.depth] = row;
    const look = [row.loop.key, row.parent?.key, row.name, row.state, row.cancelled, row.waitsIn, row.waitingAt, row.startedAt].join("\n");
    const candidates = [keysByTask.get(taskKey(row, row.id)), known.get(look)];
    if (row.count > 1) candidates.reverse();
    row.key = candidates.find((key) => key && !taken.has(key)) ?? ++lastKey;
    taken.add(row.key);
    keysByLook.set(look, row.key);
  }
  rows = fresh;
  noteSightings(time);
}

// Without WithDebug a task has no age. The page then knows only since when it has listed the task.
let firstSeen = new Map(), lastSeen;

function noteSightings(time) {
  const ids = rows.flatMap((row) => (row.members ?? [row]).map(({ id }) => taskKey(row, id)));
  firstSeen = new Map(ids.map((id) => [id, firstSeen.get(id) ?? time]));
  lastSeen = time;
}

function ageOf(row, member) {
  const seen = lastSeen - firstSeen.get(taskKey(row, member.id));
  return member.age ?? (seen > 0 ? `at least ${duration(seen)} old` : "");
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

// searchText is what a row's cells show, its stack, and its loop's heading.
function searchText(row) {
  const shown = cellsOf(row, {}).flat().map(([, text]) => text);
  return row.text = canonical([...shown, row.count > 1 && `×${row.count}`, row.stack, row.loop.heading].filter(Boolean).join("\n"));
}

// testFor returns a function that says whether a row has a word. "#12" is that task, or those very digits in a name.
// "12" is that task too, or any text with those digits.
function testFor(word) {
  const inText = (row) => (row.text ?? searchText(row)).includes(word);
  if (!/^#?\d+$/.test(word)) return inText;
  const id = Number(word.replace("#", "")), inName = new RegExp(`${word}(?!\\d)`);
  return (row) => {
    if (word[0] !== "#" && inText(row)) return true;
    if (!id || !hasTask(row, id)) return inName.test(row.name);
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
    const wanted = row.matches + row.below > 0 || (row.isHeading && tests.length === 0);
    row.shown = wanted && (!row.parent || (row.parent.shown && !closed.has(row.parent.key)));
  }
  // The ancestors of a deep match could fill the table by themselves and keep it out of sight.
  return rows.filter((row) => row.shown && (row.matches || row.depth <= MAX_INDENT));
}
