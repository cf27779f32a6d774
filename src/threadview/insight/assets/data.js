"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const state = { run: data.runs[0], call: data.runs[0].calls.length - 1, needle: null };

const byId = (id) => document.getElementById(id);
const figure = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const percent = (share) => `${Math.round(share * 100)}%`;
const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
const current = () => state.run.calls[state.call];

/** Strings among `children` become text nodes. Nothing on this page is ever parsed as markup. */
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Each call lists only the rows that came or went. Applying a call's changes again undoes them. */
function apply(shown, changes) {
  for (const row of changes) shown.delete(row) || shown.add(row);
  return shown;
}

function sorted(shown) {
  const view = { spans: [], sentAs: new Map(), added: [] };
  for (const number of shown) {
    const [type, position, extent, label, text] = state.run.rows[number];
    if (type === "fate") view.spans.push({ start: position, stop: extent, fate: label, reason: data.texts[text] });
    else if (type === "as") view.sentAs.set(position, data.texts[text]);
    else view.added.push({ before: position, order: extent, kind: label, text: data.texts[text] });
  }
  view.spans.sort((a, b) => a.start - b.start);
  view.added.sort((a, b) => a.before - b.before || a.order - b.order);
  return view;
}

function currentView() {
  const cursor = (state.run.cursor ??= { call: -1, shown: new Set() });
  while (cursor.call < state.call) apply(cursor.shown, state.run.calls[++cursor.call].changes);
  while (cursor.call > state.call) apply(cursor.shown, state.run.calls[cursor.call--].changes);
  return sorted(cursor.shown);
}

/** Which messages hold `query`, and which calls were sent it. */
function search(query) {
  const words = query.trim().split(/\s+/).filter(Boolean);
  if (!words.length) return null;
  const pattern = new RegExp(words.map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")).join("\\s+"), "i");
  const messages = [];
  const before = [0];
  data.messages.forEach((message, position) => {
    if (pattern.test(message[2])) messages.push(position);
    before.push(messages.length);
  });
  const inText = data.texts.map((text) => pattern.test(text));
  const holds = state.run.rows.map(([type, start, stop, fate, text]) =>
    type === "fate" ? fate === "sent" && before[stop] > before[start] : inText[text],
  );
  const holding = new Set();
  const seen = state.run.calls.map(({ changes }) => apply(holding, changes.filter((row) => holds[row])).size > 0);
  return { pattern, messages, seen };
}
