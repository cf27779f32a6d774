// The chosen call: its verdict, its question, what its step lacked, and its tokens and cost.
const MOST_VALUES = 3;
const BECAME = {
  recorded: "of which the record kept other parts",
  recalled: "of which other parts were recalled",
  excerpted: "in a part that was cut",
};

const terms = (pairs) => pairs.flatMap(([term, value]) => [element("dt", {}, ...[term].flat()), element("dd", {}, value)]);
const link = (text, onClick) => button({ class: "link" }, onClick, text);
const callLink = (index) => link(`call ${figure(state.run.calls[index].number)}`, () => choose(index));
const messageLink = (position) => link(`message ${position}`, () => reveal(position));

function drawCall() {
  const call = current();
  const { calls } = state.run;
  const title = `Call ${figure(call.number)} of ${figure(calls.at(-1).number)}`;
  byId("call-title").textContent = title;
  byId("previous").setAttribute("aria-disabled", state.call === 0);
  byId("next").setAttribute("aria-disabled", state.call === calls.length - 1);
  byId("chart").setAttribute("aria-valuemax", calls.length);
  byId("chart").setAttribute("aria-valuenow", state.call + 1);
  byId("chart").setAttribute("aria-valuetext", `${title}, ${counted(call.tokens, "token")}`);
  const view = currentView();
  keepingPlace(() => {
    const [tone, ...words] = state.needle ? searchVerdict() : stepVerdict(view);
    byId("verdict").className = tone;
    byId("verdict").replaceChildren(...words);
    drawTurn(view);
    drawTokens(call);
    drawMessages(view);
  });
  markStep();
  moveCursor();
}

/** A tone, and then the words. */
function searchVerdict() {
  const { needle } = state;
  const { unknown, stored } = current();
  if (needle.seen[state.call]) return ["good", "This call saw the text"];
  if (!needle.messages.length && unknown.length) return ["low", `Not known: the ${unknown.join(" and ")} are not stored`];
  if (!needle.messages.length && !needle.seen.includes(true)) return ["soft", "No message has that text"];
  if (lastSeen(needle) >= 0) return ["fault", "This call did not see the text. Last seen in ", callLink(lastSeen(needle))];
  if (needle.messages[0] >= stored) return ["soft", "The text had not been written yet"];
  return ["fault", "This call did not see the text"];
}

function stepVerdict(view) {
  const lacked = lacking().length;
  if (lacked) return ["fault", `Its step ${state.run.served ? "lacked" : "would have lacked"} ${counted(lacked, "thing")}`];
  if (view.spans.every(({ fate }) => ["sent", "repaired"].includes(fate))) return ["good", "The whole thread was sent"];
  const isStep = messages[current().stored + 1]?.role === "tool";
  if (isStep) return ["good", "Its step lacked nothing that it copied"];
  const size = (fates) => view.spans.filter(({ fate }) => fates.includes(fate)).flatMap(positionsOf).length;
  const [inPlace, recalled] = [current().stored - size(ABSENT), size(["recalled"])];
  const sent = `${figure(inPlace)} of ${counted(current().stored, "message")} sent`;
  return ["soft", recalled ? `${sent}, and ${figure(recalled)} recalled` : sent];
}

function quote(title, position) {
  if (!messages[position]) return [];
  const text = messages[position].text.slice(0, 2 * LINE);
  return [element("h3", {}, `${title} · `, messageLink(position)), phrase({ class: "quote" }, text, highlight())];
}

function drawTurn(view) {
  const { stored } = current();
  const question = messages.slice(0, stored).findLastIndex(({ role }) => role === "user");
  const lacked = lacking();
  const focused = [...byId("turn").querySelectorAll("button")].indexOf(document.activeElement);
  byId("turn").classList.toggle("lacking", lacked.length > 0);
  byId("question").replaceChildren(...quote("Question", question));
  byId("reply").replaceChildren(...quote("Reply at the time", stored));
  const sources = [...new Set(lacked.map(({ source }) => source))];
  byId("lacked").replaceChildren(...sources.map((at) => lackedFrom(lacked.filter(({ source }) => source === at), view)));
  if (focused >= 0) (byId("turn").querySelectorAll("button")[focused] ?? byId("chart")).focus({ preventScroll: true });
}

/** `needs` all last stood in one message. */
function lackedFrom(needs, view) {
  const [first] = needs;
  first.needle ??= search(first.text, { matchCase: true });
  const last = lastSeen(first.needle);
  const shown = needs.slice(0, MOST_VALUES);
  const kind = needs.every((need) => need.kind === first.kind) ? first.kind : "value";
  const { fate } = spanOf(view, first.source);
  return element(
    "div",
    { class: "need" },
    element("h3", {}, "The tool call “", phrase({}, first.tool), `” lacked ${counted(needs.length, kind)}`),
    element(
      "p",
      {},
      ...["Last stood in ", messageLink(first.source), `, ${BECAME[fate] ?? `which was ${fate}`}. `],
      ...(last < 0 ? ["Never sent."] : ["Last sent in ", callLink(last), "."]),
    ),
    ...shown.map(({ text }) => phrase({ class: "value" }, text.slice(0, LINE))),
    needs.length > shown.length ? `and ${figure(needs.length - shown.length)} more` : "",
  );
}

function drawTokens(call) {
  const { served } = state.run;
  const parts = data.parts.map((part, order) => [part, call.parts[order]]).filter(([, tokens]) => tokens);
  byId("tokens").textContent = figure(call.tokens);
  byId("of").textContent = `of ${counted(call.budget, "token")}${call.compacted ? ", after a compaction" : ""}`;
  byId("meter").replaceChildren(
    ...parts.map(([part, tokens]) => {
      const segment = element("span", { class: part });
      segment.style.width = `${(100 * tokens) / call.budget}%`;
      return segment;
    }),
  );
  byId("parts").replaceChildren(...terms(parts.map(([part, tokens]) => [[swatch(part), part], figure(tokens)])));
  const facts = [
    [served ? "Tokens billed" : "Tokens billed at the time", call.bill && figure(call.bill)],
    ["Tokens if everything were sent", figure(call.whole)],
    ["Repeats the call before", percent(call.reused / call.tokens) + (call.cold ? ", but the cache was cold" : "")],
    ["Cost with threadview", served && call.paid ? null : call.cost],
    ["Recorded bill", call.paid],
  ];
  byId("facts").replaceChildren(...terms(facts.filter(([, value]) => value)));
}

/** The list of ungrounded steps. It is one stop for the Tab key, and the arrows move within it. */
function drawSteps() {
  const { ungrounded, steps, calls, served } = state.run;
  const indexOf = new Map(calls.map(({ number }, index) => [number, index]));
  byId("steps-card").hidden = !steps;
  byId("steps-title").textContent =
    `${figure(ungrounded.length)} of ${counted(steps, "step")} ${served ? "lacked" : "would have lacked"} something`;
  const items = ungrounded.map(({ call, missing }) => {
    const open = () => {
      if (state.needle) setSearch("");
      choose(indexOf.get(call));
      byId("turn").scrollIntoView({ block: "nearest" });
    };
    const more = missing.length > 1 ? `+${missing.length - 1}` : "";
    const cells = [element("span", {}, `Call ${figure(call)}`), phrase({ class: "value" }, missing[0].text.slice(0, LINE)), more];
    return element("li", {}, button({ "data-call": call }, open, ...cells));
  });
  byId("steps").replaceChildren(...items);
}

function markStep() {
  const buttons = [...byId("steps").querySelectorAll("button")];
  const chosen = buttons.find(({ dataset }) => +dataset.call === current().number);
  for (const each of buttons) {
    each.setAttribute("aria-current", each === chosen);
    each.tabIndex = each === (chosen ?? buttons[0]) ? 0 : -1;
  }
}
