const METHODS = { threadview: "threadview", trim_messages: "trim_messages", everything: "everything" };
const SCORES = [
  ["Peak tokens", (score) => short(score.peak)],
  ["All tokens", (score) => short(score.total)],
  ["Over budget", (score) => figure(score.over_budget), "over_budget"],
  ["Invalid", (score) => figure(score.invalid), "invalid"],
  ["No question", (score) => figure(score.no_question), "no_question"],
  ["Prefix reuse", (score) => percent(score.prefix_reuse)],
  ["Cost, cached", (score) => `${score.relative_cost.toFixed(2)}×`],
];
const KEYS = { ArrowLeft: -1, ArrowRight: 1 };
const CHART_KEYS = { ...KEYS, ArrowDown: -1, ArrowUp: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity };

const terms = (pairs) => pairs.flatMap(([term, value]) => [element("dt", {}, ...[term].flat()), element("dd", {}, value)]);

function drawCall() {
  const call = current();
  const { calls, served } = state.run;
  const parts = data.parts.map((part, order) => [part, call.parts[order]]).filter(([, tokens]) => tokens);
  const title = `Call ${figure(call.number)} of ${figure(calls.at(-1).number)}`;
  byId("call-title").textContent = title;
  byId("tokens").textContent = figure(call.tokens);
  byId("of").textContent = `of ${counted(call.budget, "token")}`;
  byId("meter").replaceChildren(
    ...parts.map(([part, tokens]) => {
      const segment = element("span", { class: part });
      segment.style.width = `${(100 * tokens) / call.budget}%`;
      return segment;
    }),
  );
  byId("parts").replaceChildren(...terms(parts.map(([part, tokens]) => [[swatch(part), part], figure(tokens)])));
  byId("facts").replaceChildren(
    ...terms([
      ...(call.bill ? [[served ? "Billed" : "Billed at the time", figure(call.bill)]] : []),
      ["Sending everything", figure(call.whole)],
      ["Prefix reused", percent(call.reused / call.tokens) + (call.compacted ? ", compacted" : "")],
    ]),
  );
  byId("previous").setAttribute("aria-disabled", state.call === 0);
  byId("next").setAttribute("aria-disabled", state.call === calls.length - 1);
  byId("chart").setAttribute("aria-valuemax", calls.length);
  byId("chart").setAttribute("aria-valuenow", state.call + 1);
  byId("chart").setAttribute("aria-valuetext", `${title}, ${counted(call.tokens, "token")}`);
  moveCursor();
  drawMessages();
}

function drawScores() {
  const scores = Object.keys(METHODS).map((method) => state.run.scores[method]);
  const head = Object.values(METHODS).map((label) => element("th", { scope: "col" }, label));
  const body = SCORES.map(([label, show, fault]) => {
    const cells = scores.map((score) => element("td", score[fault] ? { class: "bad" } : {}, show(score)));
    return element("tr", {}, element("th", { scope: "row" }, label), ...cells);
  });
  byId("scores").replaceChildren(
    element("thead", {}, element("tr", {}, element("td", {}), ...head)),
    element("tbody", {}, ...body),
  );
}

function drawRun() {
  const { budget, calls, exact, model, served } = state.run;
  const how = served ? "as they were sent" : "replayed";
  byId("about").textContent = [
    counted(data.messages.length, "message"),
    `${counted(calls.length, "call")} ${how}`,
    `budget ${figure(budget)}`,
    ...(model === "general" ? [] : [model]),
    ...(exact ? [] : ["excerpts are approximate"]),
  ].join(" · ");
  [...byId("budgets").children].forEach((button, n) => button.setAttribute("aria-pressed", data.runs[n] === state.run));
  state.needle = search(byId("search").value);
  drawScores();
  drawChart();
  drawCall();
}

function choose(index) {
  const call = Math.min(Math.max(index, 0), state.run.calls.length - 1);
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
  } else if (event.key in keys) {
    event.preventDefault();
    choose(state.call + keys[event.key]);
  }
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const theme = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  dataset.theme = theme === "dark" ? "light" : "dark";
}

document.title = `${data.name} · threadview`;
byId("name").textContent = data.name;
for (const run of data.runs.length > 1 ? data.runs : []) {
  const button = element("button", {}, figure(run.budget));
  button.addEventListener("click", () => {
    state.run = run;
    drawRun();
  });
  byId("budgets").append(button);
}
document.addEventListener("keydown", onKey);
byId("search").addEventListener("input", drawRun);
byId("theme").addEventListener("click", switchTheme);
byId("whole").addEventListener("change", drawChart);
byId("previous").addEventListener("click", () => choose(state.call - 1));
byId("next").addEventListener("click", () => choose(state.call + 1));
byId("chart").addEventListener("pointerdown", (event) => choose(callAt(event)));
byId("chart").addEventListener("pointerleave", () => (byId("tip").hidden = true));
byId("chart").addEventListener("pointermove", (event) => {
  showTip(event);
  if (event.buttons) choose(callAt(event));
});
drawRun();
new ResizeObserver(drawChart).observe(byId("chart"));
