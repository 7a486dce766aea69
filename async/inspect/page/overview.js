// This file draws what stands above the rows: the charts, the counters, and what is wrong with the loop.

const MINUTE = 60_000;
const BUSY = 0.8; // the share of the time from which the page calls a loop busy
const COUNTERS = { ready: "Ready", timers: "Timers", descriptors: "Descriptors", poolQueue: "Pool queue", turns: "Turns", stalls: "Stalls" };

let samples = []; // one for each reply of the last minute, and one before those

const percent = (share) => `${Math.round(share * 100)}%`;
const duration = (ms) => (ms < 2 * MINUTE ? `${number(Math.round(ms / 100) / 10)} s` : `${number(Math.round(ms / MINUTE))} min`);

// addSample records a reply. It has a busy share only if the program has been measuring since the one before.
function addSample(data) {
  const last = samples.at(-1), usage = data.usage;
  const sample = { at: Date.now(), usage, tasks: data.counts.tasks };
  if (last?.usage.since === usage.since && usage.elapsed > last.usage.elapsed) {
    sample.busy = (usage.busy - last.usage.busy) / (usage.elapsed - last.usage.elapsed);
  }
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

function drawOverview(data) {
  const { busy, tasks } = addSample(data), peak = Math.max(...samples.map((sample) => sample.tasks));
  show($("busy-now"), busy === undefined ? "…" : percent(busy));
  show($("tasks-now"), number(tasks));
  show($("tasks-peak"), `peak ${number(peak)}`);
  drawChart("busy-chart", "busy", 1);
  drawChart("tasks-chart", "tasks", peak || 1);

  $("counts").replaceChildren();
  for (const [key, label] of Object.entries(COUNTERS)) {
    const pair = add($("counts"), "div", "");
    add(pair, "dt", "", label);
    add(pair, "dd", key === "stalls" && data.counts.stalls ? "bad" : "", number(data.counts[key]));
  }

  const notice = noticeFor(data, busy);
  show($("notice"), notice);
  show($("culprit"), data.stall && data.rows[0].stack);
  $("trouble").hidden = !notice;
  $("trouble").classList.toggle("mild", !data.stall);
}

function noticeFor({ stall, rows: [culprit], counts, closed }, busy) {
  if (stall) {
    const who = culprit.id ? `task \u2068${culprit.name}\u2069 #${culprit.id}` : "a callback";
    return `The loop is stalled: ${who} has held it for at least ${duration(stall.held)}${stall.line ? `, at ${stall.line}` : ""}.`;
  }
  if (closed) return "The loop is closed.";
  if (counts.partial) return "The loop did not answer in time, though no task holds it.";
  if (!(busy >= BUSY)) return "";
  return `The loop is busy: it runs tasks and callbacks ${percent(busy)} of the time, with ${counted(counts.ready, "step")} waiting for a turn.`;
}
