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

// arrange makes a set of elements the children of parent, and moves none that is already in its place.
function arrange(parent, wanted) {
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of wanted) {
    if (child === next) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}

// nearest returns the row of the cursor or, if that has gone, the closest of its neighbours in the earlier rows.
function nearest(earlier) {
  const at = Math.max(0, earlier.findIndex((row) => row.key === cursor));
  for (let distance = 0; distance < earlier.length; distance++) {
    const view = views.get(earlier[at + distance]?.key) ?? views.get(earlier[at - distance]?.key);
    if (view) return view.row;
  }
  return drawn[Math.min(at, drawn.length - 1)];
}

// draw leaves the elements of unchanged rows in place, so that a refresh disturbs no selection, scrolling or click.
function draw() {
  const body = $("rows"), hadFocus = body.contains(document.activeElement);
  const shown = select(), closed = folds(), earlier = drawn;
  drawn = shown.slice(0, limit);
  views = new Map(drawn.map((row) => [row.key, viewOf(row, closed.has(row.key))]));
  arrange(body, new Set([...views.values()].flatMap((view) => [view.tr, view.members, view.stack]).filter(Boolean)));
  moveTo(nearest(earlier), false);
  if (hadFocus) views.get(cursor)?.tr.focus({ preventScroll: true });

  const total = (field) => rows.reduce((sum, row) => sum + row[field], 0);
  const tasks = counted(total("count"), "task"), left = shown.length - drawn.length;
  show($("status"), words().length ? `${number(total("matches"))} of ${tasks} match` : `${tasks} in ${counted(rows.filter((row) => !row.isHeading).length, "row")}`);
  show($("more"), left ? `Show more (${counted(left, "row")} left)` : "");
}

function viewOf(row, folded) {
  const view = views.get(row.key) ?? newView(), tr = view.tr, stack = openStacks.has(row.key) && row.stack;
  view.row = row;
  tr.className = row.isHeading ? "heading" : `task${row.matches ? "" : " context"}${row.stale ? " stale" : ""}`;
  tr.ariaLevel = row.depth + 1;
  tr.ariaExpanded = row.below ? !folded : null;

  const opened = openRows.has(row.key) && row.members;
  const cells = cellsOf(row, { picked: row.picked, folded });
  cells[2].push(["stack-toggle", row.stack && (stack ? "hide stack" : "stack"), "button"]);
  cells.forEach((parts, i) => fill(tr.children[i], parts));
  tr.firstChild.title = row.name;
  const opener = tr.querySelector("button.count");
  if (opener) Object.assign(opener, { title: "List the oldest of these tasks", ariaExpanded: Boolean(opened) });

  view.members = detailOf(view.members, "members", opened && membersOf(row));
  view.stack = detailOf(view.stack, "stack", stack);
  for (const element of [tr, view.members, view.stack]) element?.style.setProperty("--indent", Math.min(row.depth, MAX_INDENT));
  return view;
}

// cellsOf returns the parts of each of a row's cells, for fill. picked is the one task of the row that the filter asks for.
function cellsOf(row, { picked, folded }) {
  if (row.isHeading) {
    const { counts, busy, stalled } = row.loop;
    return [
      [["twist", " "], ["name", row.name], ["dim", counted(counts.tasks, "task")]],
      [stalled ? ["pill cancelled", "stalled"] : ["dim", busy !== undefined && `${percent(busy)} busy`]],
      [], [], [],
    ];
  }
  const alone = row.count === 1 || picked, id = picked || row.id, shared = picked && row.count > 1;
  const age = shared ? row.members?.find((member) => member.id === id)?.age ?? (row.age && `≤ ${row.age}`) : row.age;
  return [
    [
      ["twist", " "],
      ["name", row.name],
      alone ? ["dim", id && `#${id}`] : ["pill count", `×${number(row.count)}`, row.members ? "button" : "span"],
      ["dim", shared && `one of ${number(row.count)} alike`],
      ["dim", row.depth > MAX_INDENT && `depth ${number(row.depth)}`],
      ["dim", folded && row.below && `+${number(row.below)} below`],
    ],
    [row.state, row.job && "job", row.cancelled && "cancelled"].map((word) => [`pill ${word}`, word]),
    [["code", row.waitsIn], ["", row.awaits && `for ${row.awaits}`], ["code dim", row.waitingAt]],
    [["", row.startedAt]],
    [["", age]],
  ];
}

function membersOf(row) {
  const lines = row.members.map((member) => `#${member.id}\t${ageOf(row, member)}`.trim()), more = row.count - row.members.length;
  return [...lines, ...(more ? [`and ${number(more)} newer`] : [])].join("\n");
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
    if (onButton) toggle(event.target.matches(".count") ? openRows : openStacks, view.row);
    else if (view.row.below) toggle(folds(), view.row);
  };
  return view;
}

// detailOf returns the element that shows text under a row, if there is any text. That is old if nothing has changed.
function detailOf(old, className, text) {
  if (!text) return null;
  if (old?.textContent === text) return old;
  const tr = add(null, "tr", className);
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
    o: () => row.members && toggle(openRows, row),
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
