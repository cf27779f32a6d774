// The plot of what each budget keeps against what it costs.
const TRADEOFF_MARGIN = { left: 42, right: 14, top: 22, bottom: 22 };
const METHODS = ["trim_messages", "threadview"];

/** A chat has no steps to ground, so there the user's words stand in. */
const MEASURE = [
  ["grounded", "Steps grounded", "A step is grounded if it was sent every path, id and edited line that it copied from earlier."],
  ["words", "User's words kept", "The share of the user's earlier messages that each call was sent word for word."],
].find(([name]) => data.budgets.some((each) => each.threadview[name] !== null));

/** A budget that holds the whole thread has nothing to measure, and loses nothing. */
const kept = (score) => score[MEASURE[0]] ?? 1;

function tradeoffScales(width, height) {
  const scores = [data.everything, ...data.budgets.flatMap((each) => METHODS.map((method) => each[method]))];
  const dearest = 1.05 * Math.max(data.billed ?? 0, ...scores.map((score) => score.cost)) || 1;
  const worst = clamp(1.15 * (1 - Math.min(...scores.map(kept))), 0.1, 1);
  const { left, right, top, bottom } = TRADEOFF_MARGIN;
  return {
    dearest,
    worst,
    x: (cost) => left + (cost / dearest) * (width - left - right),
    y: (share) => top + ((1 - share) / worst) * (height - top - bottom),
  };
}

function tradeoffAxes({ x, y, dearest, worst }, height) {
  const amount = (cost) => {
    const digits = Number.isInteger(cost) ? 0 : 2;
    const text = cost.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: 6 });
    return data.hasDollars ? `$${text}` : text;
  };
  const shares = ticks(worst, 5, 0.01).flatMap((lost) => [
    shape("path", { class: "grid", d: `M${x(0)} ${Math.round(y(1 - lost)) + 0.5}H${x(dearest)}` }),
    shape("text", { x: x(0) - 8, y: y(1 - lost) + 4, "text-anchor": "end" }, percent(1 - lost)),
  ]);
  const costs = ticks(dearest, 5, 1e-6).map((cost) =>
    shape("text", { x: x(cost), y: height - 4, "text-anchor": "middle" }, amount(cost)));
  return [...shares, ...costs];
}

function drawTradeoff(chosen, choose) {
  byId("tradeoff").hidden = !MEASURE;
  if (!MEASURE) return;
  const svg = byId("tradeoff-plot");
  const { width, height } = svg.getBoundingClientRect();
  const scales = tradeoffScales(width, height);
  const { x, y } = scales;
  const dot = (score, attributes) => {
    const [name, budget, cost] = score.cells.map(([text]) => text);
    const title = `${name}${budget && ` at ${budget}`}: cost ${cost}, ${(100 * kept(score)).toFixed(1)}%`;
    return shape("circle", { cx: x(score.cost), cy: y(kept(score)), r: 4.5, ...attributes }, shape("title", {}, title));
  };
  const nodes = tradeoffAxes(scales, height);
  if (data.billed) {
    nodes.push(shape("path", { class: "paid", d: `M${x(data.billed)} ${y(1) - 6}V${y(1 - scales.worst)}` }));
  }
  const bySize = [...data.budgets].sort((a, b) => a.budget - b.budget);
  for (const method of METHODS) {
    const points = bySize.map((each) => `${x(each[method].cost)},${y(kept(each[method]))}`);
    nodes.push(shape("polyline", { class: `curve ${method}`, points: points.join(" ") }));
    data.budgets.forEach((each, index) => {
      const node = dot(each[method], { class: `dot ${method}${index === chosen ? " chosen" : ""}` });
      node.addEventListener("click", () => choose(index));
      nodes.push(node);
    });
  }
  svg.replaceChildren(...nodes, dot(data.everything, { class: "dot all" }), ...budgetLabels(scales, chosen));
  const series = [
    ["threadview", "threadview"],
    ["trim_messages", "trim_messages"],
    ["all", "send everything"],
    ...(data.billed ? [["paid", "recorded bill"]] : []),
  ];
  byId("tradeoff-title").textContent = `${MEASURE[1]}, against cost`;
  byId("tradeoff-note").textContent = MEASURE[2];
  byId("tradeoff-legend").replaceChildren(...series.map(([name, label]) => element("li", {}, swatch(name), label)));
}

/** Above and left of its dot, clear of the rising curve, or else opposite. One with no room is left out. */
function budgetLabels({ x, y }, chosen) {
  const placed = [];
  const isFree = (spot) => placed.every((label) => Math.abs(label.x - spot.x) > 46 || Math.abs(label.y - spot.y) > 11);
  for (const { budget, threadview } of new Set([data.budgets[chosen], ...data.budgets])) {
    const [across, down] = [x(threadview.cost), y(kept(threadview))];
    const spot = [{ x: across - 24, y: down - 7 }, { x: across + 28, y: down + 14 }].find(isFree);
    if (spot) placed.push({ ...spot, budget });
  }
  return placed.map(({ budget, ...at }) => shape("text", { class: "label", "text-anchor": "middle", ...at }, figure(budget)));
}
