const PAGE = 100;
const LINE = 240;
const ADDED = {
  system: ["system", "sent", ""],
  summary: ["summary", "added", ""],
  record: ["record", "added", "what the compactions took out, in brief"],
  notes: ["notes", "added", ""],
  recall: ["note", "recalled", "old passages, brought back for the next question"],
  repair: ["note", "added", "added so that the provider accepts the request"],
};
const ABSENT = ["left out", "recorded", "summarised", "not yet"];
const ORDINARY = ["it fits", "system messages are always sent"];

function highlighted(text) {
  const match = state.needle?.pattern.exec(text);
  if (!match) return [text];
  return [text.slice(0, match.index), element("mark", {}, match[0]), text.slice(match.index + match[0].length)];
}

function preview(text) {
  const start = Math.max((state.needle?.pattern.exec(text)?.index ?? 0) - 40, 0);
  return highlighted((start ? "…" : "") + text.slice(start, start + LINE));
}

/** A row that opens. What is inside is made only then, because most rows are never opened. */
function row({ number, role, fate, line, why }, inside) {
  const summary = element(
    "summary",
    {},
    element("span", { class: "number" }, number),
    element("span", { class: "role" }, role),
    element("span", { class: "fate" }, fate),
    element("span", { class: "line" }, ...line),
    ...(why ? [element("span", { class: "why" }, why)] : []),
  );
  const details = element("details", { "data-fate": fate }, summary);
  details.addEventListener("toggle", () => details.append(...inside()), { once: true });
  return element("li", {}, details);
}

const block = (title, text) => [element("h3", {}, title), element("pre", { tabindex: 0 }, ...highlighted(text))];

function messageRow(position, span, view) {
  const [role, name, text] = data.messages[position];
  const sent = view.sentAs.get(position);
  const recalled = view.added.filter(({ kind }) => kind === "recall").map((note) => note.text);
  const partial = sent !== undefined || span.fate === "recalled";
  const cut = state.needle && partial && ![sent ?? "", ...recalled].some((part) => state.needle.pattern.test(part));
  const why = (ORDINARY.includes(span.reason) ? "" : span.reason) + (cut ? "; the match is not in the part that was sent" : "");
  const line = preview(state.needle ? text : (sent ?? text));
  const stored = `As stored${name ? `, from ${name}` : ""}`;
  return row({ number: `${position}`, role, fate: span.fate, line, why }, () => [
    ...(sent === undefined ? [] : block("As sent", sent)),
    ...block(stored, text),
  ]);
}

function addedRow({ kind, text }) {
  const [role, fate, why] = ADDED[kind];
  const line = preview(text.replace(/^<[a-z_]+>\n/, ""));
  return row({ number: "", role, fate, line, why }, () => block("As sent", text));
}

function runRow(span, view) {
  const size = span.stop - span.start;
  const summary = { number: `${span.start}–${span.stop - 1}`, role: "", fate: span.fate };
  return row({ ...summary, line: [`${counted(size, "message")}, ${span.reason}`] }, () => {
    const makers = Array.from({ length: size }, (_, n) => () => messageRow(span.start + n, { ...span, reason: "" }, view));
    return [fill(element("ol", {}), makers)];
  });
}

/** Put the first page of rows in `list`, and a button for the next. */
function fill(list, makers) {
  list.append(...makers.slice(0, PAGE).map((make) => make()));
  if (makers.length > PAGE) {
    const more = element("button", {}, `Show more (${figure(makers.length - PAGE)} left)`);
    more.addEventListener("click", () => {
      const place = list.children.length - 1;
      more.parentNode.remove();
      fill(list, makers.slice(PAGE)).children[place].querySelector("summary").focus();
    });
    list.append(element("li", {}, more));
  }
  return list;
}

function everyRow(view) {
  const makers = [];
  let next = 0;
  const addUpTo = (position) => {
    for (; next < view.added.length && view.added[next].before <= position; next++) {
      makers.push(addedRow.bind(null, view.added[next]));
    }
  };
  for (const span of view.spans) {
    addUpTo(span.start);
    if (ABSENT.includes(span.fate) && span.stop - span.start > 1) {
      makers.push(() => runRow(span, view));
      continue;
    }
    for (let position = span.start; position < span.stop; position++) {
      addUpTo(position);
      // Stored system messages are joined into the one at the top.
      if (data.messages[position][0] !== "system") makers.push(() => messageRow(position, span, view));
    }
  }
  addUpTo(Infinity);
  return makers;
}

function matchingRows(view) {
  const later = { fate: "not yet", reason: "written after this call" };
  const spanOf = (position) => view.spans.find((span) => position < span.stop) ?? later;
  const rows = (wanted) =>
    state.needle.messages
      .filter((position) => ABSENT.includes(spanOf(position).fate) === wanted)
      .map((position) => () => messageRow(position, spanOf(position), view));
  const added = view.added.filter(({ text }) => state.needle.pattern.test(text));
  return [...rows(false), ...added.map((each) => () => addedRow(each)), ...rows(true)];
}

function drawMessages() {
  const view = currentView();
  const { needle } = state;
  const list = byId("messages");
  list.replaceChildren();
  fill(list, needle ? matchingRows(view) : everyRow(view));
  if (needle) {
    const verdict = needle.seen[state.call] ? "This call saw the text" : "This call did not see the text";
    const calls = needle.seen.filter(Boolean).length;
    byId("messages-title").textContent = needle.messages.length || calls ? verdict : "No message has that text";
    byId("tally").textContent =
      `in ${counted(needle.messages.length, "message")} · seen by ${figure(calls)} of ${counted(needle.seen.length, "call")}`;
    return;
  }
  const tally = new Map();
  for (const { start, stop, fate } of view.spans) tally.set(fate, (tally.get(fate) ?? 0) + stop - start);
  byId("messages-title").textContent = "What became of each message";
  byId("tally").textContent = [...tally].map(([fate, count]) => `${figure(count)} ${fate}`).join(" · ");
}
