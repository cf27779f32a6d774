// The page for one conversation: what each control does.
const KEYS = { ArrowLeft: -1, ArrowRight: 1 };
const CHART_KEYS = { ...KEYS, ArrowDown: -1, ArrowUp: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity };
const STEP_KEYS = { ArrowUp: "previousSibling", ArrowDown: "nextSibling" };

function chooseRun(index) {
  state.run = data.runs[index];
  drawSteps();
  setSearch(byId("search").value);
}

function setSearch(query) {
  if (byId("search").value !== query) byId("search").value = query;
  state.needle = search(query);
  drawChart();
  drawCall();
}

/** The verdict is in the toolbar. This brings the chart and the first matches under it. */
function onSearch() {
  for (const block of byId("messages").querySelectorAll("pre")) block.scrollTop = 0;
  setSearch(byId("search").value);
  scrollTo(0, byId("overview").getBoundingClientRect().bottom + scrollY + 14);
}

function choose(index) {
  const call = clamp(index, 0, state.run.calls.length - 1);
  if (call === state.call) return;
  state.call = call;
  drawCall();
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const keys = event.target === byId("chart") ? CHART_KEYS : KEYS;
  if (event.target === byId("search")) {
    if (event.key === "Enter") byId("chart").focus();
  } else if (event.key === "/") {
    event.preventDefault();
    byId("search").select();
    byId("search").focus();
  } else if (event.key in STEP_KEYS && byId("steps").contains(event.target)) {
    event.preventDefault();
    const step = event.target.parentNode[STEP_KEYS[event.key]]?.firstChild;
    step?.focus();
    step?.click();
  } else if (event.key in keys) {
    event.preventDefault();
    choose(state.call + keys[event.key]);
  }
}

function aboutThread() {
  const { calls, served, lost } = state.run;
  return [
    counted(messages.length, "message"),
    `${counted(calls.length, "call")} ${served ? "as they were sent" : "replayed"}`,
    lost ? `${figure(lost)} not shown, because their messages have since been changed` : "",
    data.runs.every(({ exact }) => exact) ? "" : "excerpts are approximate",
  ];
}

document.addEventListener("keydown", onKey);
byId("search").addEventListener("input", onSearch);
byId("whole").addEventListener("change", drawChart);
byId("previous").addEventListener("click", () => choose(state.call - 1));
byId("next").addEventListener("click", () => choose(state.call + 1));
byId("chart").addEventListener("pointerdown", (event) => choose(callAt(event)));
byId("chart").addEventListener("pointerleave", () => (byId("tip").hidden = true));
byId("chart").addEventListener("pointermove", (event) => {
  showTip(event);
  if (event.buttons) choose(callAt(event));
});
startOverview(aboutThread(), chooseRun);
new ResizeObserver(drawChart).observe(byId("chart"));
