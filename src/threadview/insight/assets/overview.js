// The top of every page: its name, the advice, the table of budgets and the choice between them.

/** Draws the overview, and calls `onBudget` with the number of the first budget and of each one chosen. */
function startOverview(about, onBudget) {
  const linked = data.budgets.findIndex(({ budget }) => location.hash === `#${budget}`);
  let chosen = linked < 0 ? (data.recommended ?? 0) : linked;
  const buttons = data.budgets.map(({ budget }, index) => button({}, () => choose(index), figure(budget)));

  function choose(index) {
    chosen = index;
    buttons.forEach((each, at) => each.setAttribute("aria-pressed", at === chosen));
    drawScores(chosen, choose);
    drawTradeoff(chosen, choose);
    onBudget(chosen);
  }

  document.title = `${inert(data.name)} · threadview`;
  byId("name").textContent = inert(data.name);
  byId("about").textContent = inert([...about, data.models].filter(Boolean).join(" · "));
  byId("advice").textContent = data.advice?.sentence ?? "What it costs, and what it keeps";
  byId("advice").dataset.verdict = data.advice?.verdict ?? "";
  byId("assumption").textContent = data.assumption;
  byId("budgets").append(element("span", { class: "soft" }, "Budget"), ...buttons);
  byId("theme").addEventListener("click", switchTheme);
  if (data.index) Object.assign(byId("index"), { href: data.index, hidden: false });
  choose(chosen);
  new ResizeObserver(() => drawTradeoff(chosen, choose)).observe(byId("tradeoff"));
}

function drawScores(chosen, choose) {
  const row = ([[name], ...cells], attributes = {}) =>
    element("tr", attributes, element("th", { scope: "row" }, name), ...cells.map(cell));
  const budgets = data.budgets.map(({ threadview }, index) => {
    const node = row(threadview.cells, { class: index === chosen ? "budget chosen" : "budget" });
    node.addEventListener("click", () => choose(index));
    return node;
  });
  const { trim_messages: trimmed, caveats } = data.budgets[chosen];
  const baselines = [data.bill, data.everything.cells].filter(Boolean).map((cells) => row(cells));
  byId("scores").replaceChildren(tableHead(data.columns), element("tbody", {}, ...baselines, ...budgets, row(trimmed.cells)));
  byId("caveats").replaceChildren(...[...caveats, data.measures].map((text) => element("li", {}, inert(text))));
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const theme = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  dataset.theme = theme === "dark" ? "light" : "dark";
}
