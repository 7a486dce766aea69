// This file draws the rows, and takes the keys and clicks. The program's text reaches the document only through textContent.

const BATCH = 200; // rows drawn at a time, which bounds the work for a key in the filter

let drawn = []; // the rows in the table
let views = new Map(); // their elements, by key
let limit = BATCH;
let cursor; // the key of the row that Tab reaches

function add(parent, tag, className, text = "") {
  const node = document.createElement(tag);
  node.className = className;
  node.textContent = text;
  parent?.append(node);
  return node;
}

// show sets an element's text, and hides it if there is none. Text that is the same stays selected.
function show(element, text = "") {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

// draw leaves the elements of unchanged rows in place, so that a refresh disturbs no selection, scrolling or click.
function draw() {
  const body = $("rows"), hadFocus = body.contains(document.activeElement);
  const shown = select(), closed = folds();
  drawn = shown.slice(0, limit);
  views = new Map(drawn.map((row) => [row.key, viewOf(row, closed.has(row.key))]));
  const wanted = new Set([...views.values()].flatMap((view) => (view.stack ? [view.tr, view.stack] : view.tr)));
  for (const tr of [...body.children]) if (!wanted.has(tr)) tr.remove();
  let next = body.firstChild;
  for (const tr of wanted) {
    if (tr === next) next = tr.nextSibling;
    else body.insertBefore(tr, next);
  }
  moveTo(drawn.find((row) => row.key === cursor) ?? drawn[0], false);
  if (hadFocus) views.get(cursor)?.tr.focus({ preventScroll: true });

  const total = (field) => rows.reduce((sum, row) => sum + row[field], 0);
  const tasks = counted(total("count"), "task"), left = shown.length - drawn.length;
  show($("status"), words().length ? `${number(total("matches"))} of ${tasks} match` : `${tasks} in ${counted(rows.length, "row")}`);
  show($("more"), left ? `Show more (${counted(left, "row")} left)` : "");
}

function viewOf(row, folded) {
  const view = views.get(row.key) ?? newView(), tr = view.tr, stack = openStacks.has(row.key) && row.stack;
  view.row = row;
  tr.className = row.matches ? "task" : "task context";
  tr.ariaLevel = row.depth + 1;
  tr.ariaExpanded = row.below ? !folded : null;

  const alone = row.count === 1 || row.picked, id = row.picked || row.id;
  const [name, state, waits, started, age] = tr.children;
  fill(name, [
    ["twist", " "],
    ["name", row.name],
    alone ? ["dim", id && `#${id}`] : ["pill count", `×${number(row.count)}`],
    ["dim", alone && row.count > 1 && `one of ${number(row.count)} alike`],
    ["dim", row.depth > MAX_INDENT && `depth ${number(row.depth)}`],
    ["dim", folded && row.below && `+${number(row.below)} below`],
  ]);
  name.title = row.name;
  fill(state, [row.state, row.job && "job", row.cancelled && "cancelled"].map((word) => [`pill ${word}`, word]));
  fill(waits, [
    ["code", row.waitsIn],
    ["", row.awaits && `for ${row.awaits}`],
    ["code dim", row.waitingAt],
    ["", row.stack && (stack ? "hide stack" : "stack"), "button"],
  ]);
  fill(started, [["", row.startedAt]]);
  fill(age, [["", row.age && (alone && row.count > 1 ? `≤ ${row.age}` : row.age)]]);

  if (!stack) view.stack = null;
  else if (view.stack?.textContent !== stack) view.stack = newStack(stack);
  for (const element of [tr, view.stack]) element?.style.setProperty("--indent", Math.min(row.depth, MAX_INDENT));
  return view;
}

function newView() {
  const view = { tr: add(null, "tr", "") };
  for (const className of ["", "", "", "debug started code dim", "debug age dim"]) add(view.tr, "td", className);
  view.tr.tabIndex = -1;
  view.tr.onkeydown = (event) => onRowKey(event, view.row);
  view.tr.onclick = (event) => {
    const onButton = event.target.matches("button");
    if (!onButton && !getSelection().isCollapsed) return; // The reader is copying a name.
    moveTo(view.row, true);
    if (onButton) toggle(openStacks, view.row);
    else if (view.row.below) toggle(folds(), view.row);
  };
  return view;
}

function newStack(text) {
  const tr = add(null, "tr", "stack");
  add(add(tr, "td", ""), "pre", "", text);
  return tr;
}

// fill makes a cell show the parts that have a text. Each is a class, a text and perhaps a tag.
function fill(cell, parts) {
  parts = parts.filter(([, text]) => text);
  parts.forEach(([className, text, tag = "span"], i) => {
    const old = cell.children[i];
    if (old?.className === className && old.textContent === text) return;
    const node = add(old ? null : cell, tag, className, text);
    if (tag === "button") node.tabIndex = -1;
    old?.replaceWith(node);
  });
  while (cell.children.length > parts.length) cell.lastChild.remove();
}

function toggle(set, row) {
  if (!set.delete(row.key)) set.add(row.key);
  draw();
}

function moveTo(row, focus) {
  const tr = views.get(row?.key)?.tr;
  if (!tr) return;
  if (views.has(cursor)) views.get(cursor).tr.tabIndex = -1;
  cursor = row.key;
  tr.tabIndex = 0;
  if (focus) tr.focus();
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
  const closed = folds();
  for (const row of rows) if (row.below) closed.add(row.key);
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
