// This file asks the program for news. One request at most is under way, so an older reply never replaces a newer one.

const FIRST_WAIT = 500; // The busy share takes two replies, so the second is asked for early.
const RETRY_WAIT = 2000;
const BASE_TIME_LIMIT = 5000;

const saved = !location.protocol.startsWith("http");
let latest; // the last reply
let wholeTrees = new Map(); // the last one of each loop, by its key
let withStacks, paused = false;
let request, timer, due;

function load(data) {
  latest = data;
  const loops = [data, ...data.started];
  drawOverview(loops);
  // A stalled loop cannot list its tasks, so its last whole tree stays.
  wholeTrees = new Map(loops.map((loop) => [loop.key, loop.counts.partial ? wholeTrees.get(loop.key) : { rows: loop.rows, taken: data.taken }]));
  setRows(loops.flatMap(rowsOf), data.taken);
  const late = loops.find((loop) => loop.counts.partial), kept = wholeTrees.get(late?.key);
  show($("earlier"), late && (kept ? `(faint rows are those of ${clock(kept.taken)})` : "(a stalled loop lists only one)"));

  const debugging = loops.some((loop) => loop.debugging);
  document.querySelector("table").classList.toggle("debugging", debugging);
  $("no-lines").hidden = debugging;
  draw();
}

// rowsOf returns a loop's rows, under a heading if another loop has started it.
function rowsOf(loop) {
  const whole = wholeTrees.get(loop.key), stale = loop.counts.partial && whole !== undefined;
  const own = (whole ?? loop).rows.map((row) => ({ ...row, loop, stale, depth: row.depth + (loop.key ? 1 : 0) }));
  return loop.key ? [{ isHeading: true, loop, name: loop.heading, depth: 0, count: 0 }, ...own] : own;
}

function drawControls() {
  const pace = saved ? "A saved copy" : paused ? "Paused" : `Refreshes every ${duration(latest.interval)}`;
  show($("taken"), `Taken at ${clock(latest.taken)} · ${request?.manual ? "Asking…" : pace}`);
  show($("pause"), saved ? "" : paused ? "Resume" : "Pause");
  $("refresh").hidden = $("stacks").hidden = saved;
  $("stacks").ariaPressed = withStacks;
  $("no-stacks").hidden = withStacks || saved;
  for (const format of ["text", "json"]) Object.assign($(format), { href: addressOf(format), hidden: saved });
}

// addressOf keeps the rest of the page's query, which may hold a token.
function addressOf(format) {
  const url = new URL(location.href);
  url.searchParams.set("format", format);
  url.searchParams.set("stacks", withStacks);
  return url;
}

// askIn sets when the next request is due. A hidden or paused tab makes none.
function askIn(wait) {
  clearTimeout(timer);
  due = Date.now() + wait;
  if (!paused && !saved && !document.hidden && !request) timer = setTimeout(refresh, wait, false);
  drawControls();
}

function dropRequest() {
  request?.abort();
  request = undefined;
}

async function refresh(manual) {
  dropRequest();
  clearTimeout(timer);
  const mine = Object.assign(new AbortController(), { manual });
  request = mine;
  drawControls();
  const { data, failure } = await fetchData(mine.signal);
  if (request !== mine) return;
  request = undefined;
  document.body.classList.toggle("lost", !data);
  show($("contact"), failure && `Contact is lost: ${failure}. This is the data of ${clock(latest.taken)}; the page goes on when the program answers.`);
  if (data) load(data);
  askIn(data ? data.interval : Math.max(RETRY_WAIT, Math.min(latest.interval, 5 * RETRY_WAIT)));
}

// fetchData returns the program's data, or else in plain words why there is none.
async function fetchData(signal) {
  const timeLimit = BASE_TIME_LIMIT + samples.at(-1).tasks * (withStacks ? 0.5 : 0.05);
  try {
    const response = await fetch(addressOf("page"), { signal: AbortSignal.any([signal, AbortSignal.timeout(timeLimit)]), redirect: "manual" });
    if (response.status >= 500 || response.status === 404) return { failure: `the server answered with status ${response.status}` };
    const data = response.ok && response.headers.get("Content-Type")?.startsWith("application/json") && await response.json();
    if (data?.usage && data.started) return { data };
    return { failure: "something else answered, perhaps a sign-in page. Open this address in another tab to sign in" };
  } catch (error) {
    return { failure: error.name === "TimeoutError" ? `there was no answer in ${duration(timeLimit)}` : "the program cannot be reached" };
  }
}

$("refresh").onclick = () => refresh(true);
$("stacks").onclick = () => {
  withStacks = !withStacks;
  refresh(true);
};
$("pause").onclick = () => {
  paused = !paused;
  dropRequest();
  askIn(0);
};
document.onvisibilitychange = () => askIn(Math.max(0, due - Date.now()));

load(JSON.parse($("data").textContent));
withStacks = latest.stacks;
askIn(latest.interval > 1000 ? latest.interval : FIRST_WAIT);
