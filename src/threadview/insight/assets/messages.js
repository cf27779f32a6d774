// The list of messages: the request in order or the search's matches, with the reader's place kept.
const PAGE = 100;
const ABSENT = ["left out", "recorded", "summarised", "recalled", "not yet"];

/** For each list, by its key, how many more rows than the usual have been asked for. */
const extraRows = new Map();

/** Each of `makers` makes one row. A long list shows its start and its end, and a button between them. */
function fill(list, key, makers) {
  const head = PAGE / 2 + (extraRows.get(key) ?? 0);
  const isHidden = (maker, index) => index >= head && index < makers.length - PAGE / 2 && !maker.isHeld;
  const hidden = makers.filter(isHidden).length;
  const firstHidden = makers.findIndex(isHidden);
  const showMore = () => {
    extraRows.set(key, head + PAGE / 2);
    fill(list, key, makers).children[firstHidden].querySelector("summary").focus();
  };
  const rows = makers.flatMap((make, index) => {
    if (index !== firstHidden) return isHidden(make, index) ? [] : [make()];
    return [element("li", {}, button({}, showMore, `Show more (${figure(hidden)} left)`))];
  });
  list.replaceChildren(...rows);
  return list;
}

/** A message that is open or has the focus keeps a row of its own, whatever becomes of it. */
const isHeld = (position) => opened.has(messageKey(position)) || document.activeElement?.id === messageKey(position);
const messageMaker = (position, view) => Object.assign(() => messageRow(position, view), { isHeld: isHeld(position) });

/** One row for a stretch of messages that were not sent in their place, then those of them that stand out. */
function stretchMakers(positions, view) {
  if (positions.length < 2) return positions.map((position) => messageMaker(position, view));
  const [start, stop] = [positions[0], positions.at(-1) + 1];
  const key = `stretch-${start}`;
  const recalled = new Set(view.spans.filter(({ fate }) => fate === "recalled").flatMap(positionsOf));
  const standsOut = (position) => recalled.has(position) || (!opened.has(key) && isHeld(position));
  const outside = new Set(positions.filter(standsOut));
  const inside = () => positions.filter((at) => !outside.has(at)).map((position) => messageMaker(position, view));
  const line = element("span", { class: "line" }, `${counted(positions.length, "message")}: ${tally(view, start, stop)}`);
  const summary = { key, position: start, number: `${start}–${stop - 1}`, role: "", fate: "taken out", line };
  const stretch = () => row(summary, () => [fill(element("ol", {}), key, inside())]);
  return [...(outside.size < positions.length ? [stretch] : []), ...[...outside].map((at) => messageMaker(at, view))];
}

const positionsOf = ({ start, stop }) => Array.from({ length: stop - start }, (_, index) => start + index);

function requestMakers(view) {
  const makers = [];
  const waiting = [...view.added];
  const opening = messages.findIndex(({ role }) => role !== "system");
  let stretch = [];
  const reach = (position) => {
    while (waiting[0]?.before < 0) makers.push(addedRow.bind(null, waiting.shift(), view));
    makers.push(...stretchMakers(stretch, view));
    stretch = [];
    while (waiting[0]?.before <= position) makers.push(addedRow.bind(null, waiting.shift(), view));
  };
  for (const span of view.spans) {
    // The system messages that open the thread are joined into the one at the top.
    for (const position of positionsOf(span).filter((at) => at >= opening)) {
      if (ABSENT.includes(span.fate) && !view.sentAs.has(position)) {
        stretch.push(position);
      } else {
        reach(position);
        makers.push(messageMaker(position, view));
      }
    }
  }
  reach(Infinity);
  const later = positionsOf({ start: current().stored, stop: messages.length }).filter(isHeld);
  return [...makers, ...later.map((position) => messageMaker(position, view))];
}

/** What was sent comes first. */
function matchMakers(view) {
  const { pattern, messages: found } = state.needle;
  const absent = new Set(view.spans.filter(({ fate }) => fate !== "recalled" && ABSENT.includes(fate)).flatMap(positionsOf));
  const isSent = (position) => position < current().stored && !absent.has(position);
  const makers = (wanted) => found.filter((at) => isSent(at) === wanted).map((position) => messageMaker(position, view));
  const added = view.added.filter(({ text }) => pattern.test(text)).map((each) => () => addedRow(each, view));
  return [...makers(true), ...added, ...makers(false)];
}

/** Calls `redraw`, and then puts the focus and the scrolling back on the rows that had them. */
function keepingPlace(redraw) {
  const list = byId("messages");
  const summaries = () => [...list.querySelectorAll("summary")];
  const top = (node) => node.getBoundingClientRect().top;
  const edge = byId("toolbar").getBoundingClientRect().bottom;
  const focused = list.contains(document.activeElement) && document.activeElement.closest("details")?.firstChild;
  const isOnScreen = (node) => node.parentNode.getBoundingClientRect().bottom > edge && top(node) < innerHeight;
  const anchor = top(list) < edge && [focused, ...summaries()].find((node) => node && isOnScreen(node));
  const offset = anchor && top(anchor);
  const successor = (node) =>
    byId(node.id) ?? summaries().findLast((each) => +each.dataset.position <= +node.dataset.position) ?? summaries()[0];
  const blockKey = (block) => `${block.parentNode.firstChild.id} ${block.previousSibling.textContent.split(",")[0]}`;
  const scrolled = new Map([...list.querySelectorAll("pre")].map((block) => [blockKey(block), block.scrollTop]));
  redraw();
  scrollToMarks(list);
  for (const block of list.querySelectorAll("pre")) block.scrollTop = scrolled.get(blockKey(block)) || block.scrollTop;
  if (focused) successor(focused)?.focus({ preventScroll: true });
  if (anchor && successor(anchor)) scrollBy(0, top(successor(anchor)) - offset);
}

function drawMessages(view) {
  const { needle } = state;
  const { unknown } = current();
  fill(byId("messages"), needle ? "matches" : "request", needle ? matchMakers(view) : requestMakers(view));
  byId("messages-title").textContent = needle ? "Where the text is" : "What this call was sent";
  byId("tally").textContent = needle ? matchTally(needle) : tally(view);
  byId("unknown").textContent = unknown.length
    ? `This call's ${unknown.join(" and ")} are not stored, so they cannot be shown or searched.`
    : "";
}

function matchTally({ messages: found, seen }) {
  const calls = seen.filter(Boolean).length;
  const inDoubt = state.run.calls.filter(({ unknown }, index) => unknown.length && !seen[index]).length;
  const seenBy = `seen by ${figure(calls)} of ${counted(seen.length, "call")}`;
  const doubt = `not known for ${counted(inDoubt, "call")}`;
  if (found.length || !inDoubt) return `in ${counted(found.length, "message")} · ${seenBy}`;
  return ["in no message", ...(calls ? [seenBy] : []), doubt].join(" · ");
}

/** Opens the message at `position` and goes to it. */
function reveal(position) {
  if (state.needle) setSearch("");
  opened.add(messageKey(position));
  drawMessages(currentView());
  const summary = byId(messageKey(position));
  scrollToMarks(byId("messages"));
  summary?.focus({ preventScroll: true });
  summary?.scrollIntoView();
}
