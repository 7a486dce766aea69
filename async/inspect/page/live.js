// This file asks the program for news. One request at most is under way, so an older reply never replaces a newer one.

const FIRST_WAIT = 500; // The busy share takes two replies, so the second is asked for early.
const RETRY_WAIT = 2000;
const BASE_TIME_LIMIT = 5000;

const saved = !location.protocol.startsWith("http");
let latest; // the last reply
let treeTaken; // when the last whole tree was taken
let withStacks, paused = false;
let request, timer, due;

function load(data) {
  latest = data;
  drawOverview(data);
  // A stalled loop cannot list its tasks, so the last whole tree stays.
  const keepsTree = data.counts.partial && treeTaken !== undefined;
  if (!data.counts.partial) treeTaken = data.taken;
  if (!keepsTree) setRows(data.rows, data.counts.partial ? undefined : data.taken);
  let note = "";
  if (keepsTree) note = `(as they were at ${clock(treeTaken)})`;
  else if (data.counts.partial) note = "(the others are not known yet)";
  show($("earlier"), note);
  document.body.classList.toggle("earlier", keepsTree);

  document.querySelector("table").classList.toggle("debugging", data.debugging);
  $("no-lines").hidden = data.debugging;
  draw();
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
  const timeLimit = BASE_TIME_LIMIT + latest.counts.tasks * (withStacks ? 0.5 : 0.05);
  try {
    const response = await fetch(addressOf("page"), { signal: AbortSignal.any([signal, AbortSignal.timeout(timeLimit)]), redirect: "manual" });
    if (response.status >= 500 || response.status === 404) return { failure: `the server answered with status ${response.status}` };
    const data = response.ok && response.headers.get("Content-Type")?.startsWith("application/json") && await response.json();
    if (data?.usage && data.rows) return { data };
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
