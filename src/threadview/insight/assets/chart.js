// The chart of each call's tokens, which is also the way to choose a call.
const MARGIN = { left: 58, right: 4, top: 8, bottom: 34 };
const plot = byId("plot");
let step = 1;

const left = (index) => MARGIN.left + index * step;
const middle = (index) => left(index + 0.5);

function callAt(event) {
  const index = Math.floor((event.clientX - plot.getBoundingClientRect().left - MARGIN.left) / step);
  return clamp(index, 0, state.run.calls.length - 1);
}

/** One path for each series, however many calls there are, keeps a long replay quick. */
function drawChart() {
  const { calls } = state.run;
  const { width, height } = plot.getBoundingClientRect();
  const floor = height - MARGIN.bottom;
  const zoomedOut = byId("whole").checked;
  const tallest = (call) =>
    Math.max(call.budget, call.tokens, zoomedOut ? call.whole : 0, showsBills() ? call.bill : 0);
  const most = calls.reduce((top, call) => Math.max(top, tallest(call)), 1) * (zoomedOut ? 1.04 : 1.2);
  const y = (tokens) => floor - (tokens / most) * (floor - MARGIN.top);
  step = Math.min(Math.max(width - MARGIN.left - MARGIN.right, 1) / calls.length, 120);
  const gap = step > 5 ? step * 0.18 : 0;
  const box = (index, top, bottom) => `M${left(index) + gap / 2} ${top}h${step - gap}V${bottom}h${gap - step}z`;
  const path = (name, each, attributes) => shape("path", { class: name, d: calls.map(each).join(""), ...attributes });

  const nodes = ticks(most, 5).flatMap((tokens) => [
    shape("path", { class: "grid", d: `M${MARGIN.left} ${Math.round(y(tokens)) + 0.5}H${width - MARGIN.right}` }),
    shape("text", { x: MARGIN.left - 8, y: y(tokens) + 4, "text-anchor": "end" }, figure(tokens)),
  ]);
  for (const number of new Set([1, ...ticks(calls.length, width / 90).slice(1)])) {
    const x = Math.min(middle(number - 1), width - 16);
    nodes.push(shape("text", { x, y: height - 3, "text-anchor": "middle" }, figure(calls[number - 1].number)));
  }
  const stacked = calls.map(() => 0);
  data.parts.forEach((part, order) => {
    const bar = (call, index) =>
      call.parts[order] ? box(index, y(stacked[index]), y((stacked[index] += call.parts[order]))) : "";
    nodes.push(path(`part ${part}`, bar, gap ? {} : { "shape-rendering": "crispEdges" }));
  });
  const dot = (call, index) => (call.bill && showsBills() ? `M${middle(index)} ${y(call.bill)}h0` : "");
  const arrow = (call, index) => (call.compacted ? `M${middle(index)} ${floor + 3}l3.5 6h-7z` : "");
  nodes.push(
    path("everything", (call, index) =>
      index && calls[index - 1].whole > most ? "" : `${index ? "L" : "M"}${middle(index)} ${y(call.whole)}`),
    path("limit", (call, index) => `${index ? "V" : `M${left(0)} `}${y(call.budget)}H${left(index + 1)}`),
    path("bill", dot, { "stroke-width": Math.min(Math.max(step / 2, 2), 6) }),
  );
  if (showsCompactions()) nodes.push(path("compacted", arrow));
  const wide = Math.max(step - gap, 2);
  const tick = (index) => `M${middle(index) - wide / 2} ${floor + 12}h${wide}v6h${-wide}z`;
  for (const [name, applies] of strip()) {
    nodes.push(path(name, (call, index) => (applies(call, index) ? tick(index) : "")));
  }
  nodes.push(shape("rect", { class: "cursor", y: 1, height: floor - 1, width: Math.max(step, 3), rx: Math.min(step / 4, 5) }));
  plot.replaceChildren(...nodes);
  drawLegend();
  moveCursor();
}

/** The bills of a replay are for other requests, which belong with sending everything. */
const showsBills = () => state.run.served || byId("whole").checked;

/** Not when their arrows would run together into a line. */
function showsCompactions() {
  const count = state.run.calls.filter((call) => call.compacted).length;
  return count > 0 && 7 * count < step * state.run.calls.length;
}

/** The series under the bars, each with a test for a call: who saw the search's text, or else who lacked something. */
function strip() {
  const { needle, run } = state;
  if (needle) return [["unseen", (_, index) => !needle.seen[index]], ["seen", (_, index) => needle.seen[index]]];
  const ungrounded = new Set(run.ungrounded.map(({ call }) => call));
  return [["ungrounded", ({ number }) => ungrounded.has(number)]];
}

function drawLegend() {
  const { calls, served, ungrounded } = state.run;
  const series = [
    ...data.parts.map((part, order) => [part, part, calls.some((call) => call.parts[order])]),
    ["limit", "budget", true],
    ["everything", "sending everything", true],
    ["bill", served ? "billed" : "billed at the time", calls.some((call) => call.bill) && showsBills()],
    ["compacted", "compaction", showsCompactions()],
    ["seen", "saw the searched text", state.needle],
    ["ungrounded", "step lacked something", !state.needle && ungrounded.length],
  ];
  const used = series.filter((each) => each[2]);
  byId("legend").replaceChildren(...used.map(([name, label]) => element("li", {}, swatch(name), label)));
}

function moveCursor() {
  plot.querySelector(".cursor").setAttribute("x", middle(state.call) - Math.max(step, 3) / 2);
}

function showTip(event) {
  const index = callAt(event);
  const call = state.run.calls[index];
  const tip = byId("tip");
  tip.textContent = `Call ${figure(call.number)}: ${counted(call.tokens, "token")}`;
  tip.hidden = false;
  tip.style.left = `${Math.max(Math.min(middle(index) - tip.offsetWidth / 2, plot.clientWidth - tip.offsetWidth), 0)}px`;
}
