// One row of the list of messages, and what it shows when it is opened.
const LINE = 240;
const ADDED = {
  system: ["system", "sent", ""],
  tools: ["tools", "sent", ""],
  record: ["record", "added", "written by threadview from the messages that compactions took out"],
  summary: ["summary", "added", ""],
  notes: ["notes", "added", "saved by the model"],
  recall: ["recall", "added", "old passages, brought back for the next question"],
  repair: ["filler", "added", "added so that the provider accepts the request"],
};
const FATES = {
  repaired: "Changed so that the provider accepts it",
  excerpted: "Shortened",
  masked: "An old tool result, replaced by a marker",
  recalled: "Taken out, but a passage was brought back for a question",
  recorded: "Taken out, but the record quotes it or tells of it",
  summarised: "Folded into the summary",
  "left out": "Not in the request",
  "taken out": "Not sent in their place. The record and recall may still draw on them.",
};
const ORDINARY = ["it fits", "the system message has its text"];

/** The keys of the rows that are open. They stay open from call to call. */
const opened = new Set();
const messageKey = (position) => `message-${position}`;

/** What to mark in a text: the search, or else what the step lacked. */
function highlight() {
  if (state.needle) return state.needle.pattern;
  const lacked = lacking().map(({ text }) => patternFor(text));
  return lacked.length ? new RegExp(lacked.join("|"), "u") : null;
}

/** The start of `text`, or the words round the search's match. */
function preview(attributes, text) {
  const pattern = state.needle?.pattern;
  const start = Math.max((pattern?.exec(text)?.index ?? 0) - 24, 0);
  return phrase(attributes, (start ? "…" : "") + text.slice(start, start + LINE), pattern);
}

/** A row that opens. What is `inside` is made only then, because most rows are never opened. */
function row({ key, position, number, role, fate, line, why }, inside) {
  const summary = element(
    "summary",
    { id: key, "data-position": position },
    element("span", { class: "number" }, number),
    element("span", { class: "role" }, role),
    element("span", { class: "fate", title: FATES[fate] ?? "" }, fate),
    line,
    ...(why ? [element("span", { class: "why" }, inert(why))] : []),
  );
  const details = element("details", { "data-fate": fate }, summary);
  const fill = () => details.children.length > 1 || details.append(...inside());
  // Not on "toggle", which comes too late for a key that is pressed straight after.
  summary.addEventListener("click", (event) => {
    event.preventDefault();
    details.open = !details.open;
    if (!details.open) return opened.delete(key);
    opened.add(key);
    fill();
    scrollToMarks(details);
  });
  if (opened.has(key)) {
    details.open = true;
    fill();
  }
  return element("li", {}, details);
}

function scrollToMarks(within) {
  for (const block of within.querySelectorAll("pre")) {
    const mark = block.querySelector("mark");
    if (mark) block.scrollTop = mark.offsetTop - block.clientHeight / 3;
  }
}

const block = (title, text, pattern = highlight()) => [element("h3", {}, inert(title)), paragraphs(text, pattern)];

/** The texts through which a message that was not sent whole reached the model, each with a title. */
function sentParts(position, fate, view) {
  const parts = [];
  const sent = view.sentAs.get(position);
  const passages = view.passages.get(position);
  if (sent !== undefined && sent !== messages[position].text) parts.push(["As sent", sent]);
  if (passages) parts.push(["As recalled", passages.join("\n[…]\n")]);
  else if (fate === "recalled") parts.push(["The note that recalls it", addedTexts(view, "recall").join("\n\n")]);
  if (fate === "recorded") parts.push(["The record, as sent", addedTexts(view, "record").join("\n\n")]);
  if (fate === "summarised") parts.push(["The summary, as sent", addedTexts(view, "summary").join("\n\n")]);
  return parts;
}

function messageInside(position, fate, view) {
  const { name, text } = messages[position];
  const parts = sentParts(position, fate, view);
  const changes = view.changes.get(position) ?? [];
  const isWhole = parts.length ? parts[0][1] === text.trim() : ["sent", "repaired"].includes(fate);
  const title = isWhole ? `As stored, and ${fate === "recalled" ? "recalled whole" : "sent"}` : "As stored";
  // The record cites a call by the number of its result.
  const cited = fate === "recorded" && !state.needle ? new RegExp(`#(${citedAs(position).join("|")})\\b`) : undefined;
  const changed = changes.length ? block("What changed", changes.join("\n")) : [];
  const sent = isWhole ? [] : parts.flatMap(([heading, part]) => block(heading, part, cited));
  const stored = block(name ? `${title}, from ${name}` : title, text);
  return ["recorded", "summarised"].includes(fate) ? [...stored, ...sent] : [...changed, ...sent, ...stored];
}

function citedAs(position) {
  const numbers = [position];
  while (messages[position].role === "assistant" && messages[numbers.at(-1) + 1]?.role === "tool") {
    numbers.push(numbers.at(-1) + 1);
  }
  return numbers;
}

function messageRow(position, view) {
  const { role, text } = messages[position];
  const { fate, reason } = spanOf(view, position);
  const reasons = ORDINARY.includes(reason) ? [] : [reason];
  const pattern = state.needle?.pattern;
  if (pattern && !["sent", "left out", "not yet"].includes(fate)) {
    const sent = [view.sentAs.get(position) ?? "", ...sentParts(position, fate, view).map(([, part]) => part)];
    if (!sent.some((part) => pattern.test(part))) reasons.push("the match is not in the part that was sent");
  }
  const shown = pattern ? text : (view.passages.get(position)?.[0] ?? view.sentAs.get(position) ?? text);
  const line = preview({ class: "line" }, shown);
  const summary = { key: messageKey(position), position, number: `${position}`, role, fate, line };
  return row({ ...summary, why: reasons.join("; ") }, () => messageInside(position, fate, view));
}

function addedRow(added, view) {
  const [role, fate, why] = ADDED[added.kind];
  const key = `${added.kind}-${view.added.filter(({ kind }) => kind === added.kind).indexOf(added)}`;
  const line = preview({ class: "line" }, added.text.replace(/^<[a-z_]+>\n/, ""));
  return row({ key, position: added.before, number: "", role, fate, line, why }, () => block("As sent", added.text));
}
