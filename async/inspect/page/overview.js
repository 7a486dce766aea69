// This file draws what stands above the rows: the charts, the counters, the last stalls, and what is wrong with the loop.

const MINUTE = 60_000;
const MAX_STALLS = 10;
const BUSY = 0.8; // the share of the time from which the page calls a loop busy
const COUNTERS = { ready: "Ready", timers: "Timers", descriptors: "Descriptors", poolQueue: "Pool queue", turns: "Turns", stalls: "Stall reports" };

let samples = []; // one for each reply of the last minute, and one before those

const clock = (time) => new Date(time).toLocaleTimeString();
const percent = (share) => `${Math.round(share * 100)}%`;
const duration = (ms) => (ms < 2 * MINUTE ? `${number(Math.round(ms / 100) / 10)} s` : `${number(Math.round(ms / MINUTE))} min`);

const sum = (loops, counter) => loops.reduce((total, loop) => total + loop.counts[counter], 0);
let usages = new Map(); // of the last reply, by the key of the loop

// addSample records a reply, and gives each loop its busy share if the program has been measuring since the reply before.
function addSample(loops) {
  for (const loop of loops) {
    const last = usages.get(loop.key), usage = loop.usage;
    if (last?.since === usage.since && usage.elapsed > last.elapsed) loop.busy = (usage.busy - last.busy) / (usage.elapsed - last.elapsed);
  }
  usages = new Map(loops.map((loop) => [loop.key, loop.usage]));
  const shares = loops.map((loop) => loop.busy).filter((share) => share !== undefined);
  const sample = { at: Date.now(), tasks: sum(loops, "tasks"), busy: shares.length ? Math.max(...shares) : undefined };
  samples.push(sample);
  samples = samples.filter((_, i) => !(samples[i + 1]?.at < sample.at - MINUTE));
  return sample;
}

// drawChart draws an area for each run of samples that has no gap. Each value holds since the sample before.
function drawChart(id, field, top) {
  const x = (sample) => 600 - (samples.at(-1).at - sample.at) / 100;
  let path = "";
  samples.forEach((sample, i) => {
    if (i === 0 || sample.busy === undefined) return;
    if (i === 1 || samples[i - 1].busy === undefined) path += `M${x(samples[i - 1])},110`;
    path += `V${97 - (90 * sample[field]) / top}H${x(sample)}`;
    if (samples[i + 1]?.busy === undefined) path += "V110Z";
  });
  $(id).firstChild.setAttribute("d", path);
}

function drawOverview(loops) {
  const { busy, tasks } = addSample(loops), peak = Math.max(...samples.map((sample) => sample.tasks));
  show($("busy-label"), loops.length > 1 ? "Busiest" : "Busy");
  show($("busy-now"), busy === undefined ? "…" : percent(busy));
  show($("tasks-now"), number(tasks));
  show($("tasks-peak"), `peak ${number(peak)}`);
  drawChart("busy-chart", "busy", 1);
  drawChart("tasks-chart", "tasks", peak || 1);

  $("counts").replaceChildren();
  for (const [key, label] of Object.entries(COUNTERS)) {
    const pair = add($("counts"), "div", "");
    add(pair, "dt", "", label);
    add(pair, "dd", key === "stalls" && sum(loops, key) ? "bad" : "", number(sum(loops, key)));
  }

  const stalls = loops.flatMap((loop) => loop.stalls.map((stall) => ({ ...stall, loop })));
  drawStalls(stalls.sort((a, b) => b.began - a.began).slice(0, MAX_STALLS));
  const stalled = loops.find((loop) => loop.stalled);
  const notice = (stalled ? [stalled] : loops).map(noticeFor).find(Boolean);
  show($("notice"), notice || (loops.length > 1 ? `All ${number(loops.length)} loops are answering.` : "The loop is answering."));
  $("trouble").className = `banner ${stalled ? "" : notice ? "mild" : "well"}`;
}

const culpritOf = (stall) => (stall.id ? `task \u2068${legible(stall.name)}\u2069 #${stall.id}` : "a callback");
const stallKey = (stall) => `${stall.loop.key} ${stall.began} ${stall.id}`;

let stallViews = new Map(); // the buttons of the list, by stallKey
let openStall; // the key of the one whose stack is shown

// drawStalls leaves the buttons of earlier stalls in place, so that one keeps the focus.
function drawStalls(stalls) {
  const old = stallViews;
  stallViews = new Map(stalls.map((stall) => [stallKey(stall), old.get(stallKey(stall)) ?? add(null, "button", "")]));
  arrange($("stalls"), new Set(stallViews.values()));
  for (const stall of stalls) {
    const key = stallKey(stall), button = stallViews.get(key);
    fill(button, [
      ["dim", clock(stall.began)], ["who", legible(stall.name) + (stall.loop.key && ` on ${stall.loop.heading}`)], ["dim", stall.id && `#${stall.id}`], ["code dim", stall.line],
      ["held", `≥ ${duration(stall.held)}`],
    ]);
    button.title = `Show the stack of ${culpritOf(stall)} on ${stall.loop.heading || "this loop"}`;
    button.ariaPressed = key === openStall;
    button.onclick = () => {
      openStall = key === openStall ? undefined : key;
      show($("culprit"), openStall && `The stack of ${culpritOf(stall)}, at ${clock(stall.began)}:\n${stall.stack || "(none was collected)"}`);
      drawStalls(stalls);
    };
  }
}

function noticeFor({ heading, stalled, stalls: [stall], counts, closed, busy }) {
  const loop = heading ? heading[0].toUpperCase() + heading.slice(1) : "The loop";
  if (stalled) {
    return `${loop} is stalled: ${culpritOf(stall)} has held it for at least ${duration(stall.held)}${stall.line ? `, at ${stall.line}` : ""}.`;
  }
  if (closed) return `${loop} is closed.`;
  if (counts.partial) return `${loop} did not answer in time, though no task holds it.`;
  if (!(busy >= BUSY)) return "";
  return `${loop} is busy: it runs tasks and callbacks ${percent(busy)} of the time, with ${counted(counts.ready, "step")} waiting for a turn.`;
}
