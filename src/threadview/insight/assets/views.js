// What each call was sent, rebuilt from the rows that timeline.py describes.
const state = { run: data.runs[0], call: data.runs[0].calls.length - 1, needle: null };
const messages = data.messages.map(([role, name, text]) => ({ role, name, text }));
const NOT_YET = { fate: "not yet", reason: "written after this call" };

const current = () => state.run.calls[state.call];

/** Each call lists only the rows that came or went. Applying a call's changes again undoes them. */
function apply(shown, changes) {
  for (const row of changes) shown.delete(row) || shown.add(row);
  return shown;
}

function viewOf(shown) {
  const view = { spans: [], added: [], sentAs: new Map(), changes: new Map(), passages: new Map() };
  const add = (map, position, text) => map.set(position, [...(map.get(position) ?? []), text]);
  const rows = [...shown].map((number) => state.run.rows[number]).sort((a, b) => a[1] - b[1] || a[2] - b[2]);
  for (const [type, position, extent, label, number] of rows) {
    const text = data.texts[number];
    if (type === "fate") view.spans.push({ start: position, stop: extent, fate: label, reason: text });
    else if (type === "as") view.sentAs.set(position, text);
    else if (type === "change") add(view.changes, position, text);
    else if (type === "passage") add(view.passages, position, text);
    else view.added.push({ before: position, kind: label, text });
  }
  return view;
}

function currentView() {
  const cursor = (state.run.cursor ??= { call: -1, shown: new Set() });
  while (cursor.call < state.call) apply(cursor.shown, state.run.calls[++cursor.call].changes);
  while (cursor.call > state.call) apply(cursor.shown, state.run.calls[cursor.call--].changes);
  return viewOf(cursor.shown);
}

const spanOf = (view, position) => view.spans.find((span) => position < span.stop) ?? NOT_YET;
const addedTexts = (view, kind) => view.added.filter((each) => each.kind === kind).map((each) => each.text);

/** What the step after the current call used and was not sent. */
const lacking = () => state.run.ungrounded.find((step) => step.call === current().number)?.missing ?? [];

/** How many of the messages from `start` up to `stop` met each fate, in words. */
function tally(view, start = 0, stop = Infinity) {
  const counts = new Map();
  for (const span of view.spans) {
    const size = Math.min(span.stop, stop) - Math.max(span.start, start);
    if (size > 0) counts.set(span.fate, (counts.get(span.fate) ?? 0) + size);
  }
  return [...counts].map(([fate, count]) => `${figure(count)} ${fate}`).join(" · ");
}
