// Which messages hold a text, and which calls were sent it.

/** A pattern for one character, or a run of spaces or backslashes, with or without JSON's escapes, as in search.py. */
function spellings(unit) {
  if (!unit.trim()) return "(?:\\s|\\\\[nrt])+";
  if (unit[0] === "\\") return `\\\\{${unit.length},${2 * unit.length}}`;
  if ('"/'.includes(unit)) return `\\\\?${unit}`;
  if (unit < "\x80") return unit.replace(/[.*+?^${}()|[\]]/, "\\$&");
  const escaped = (text) => text.replace(/[^]/g, (half) => `\\\\u${half.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return `(?:${[unit, ...new Set([unit, unit.toLowerCase(), unit.toUpperCase()].map(escaped))].join("|")})`;
}

const patternFor = (text) => text.trim().normalize("NFC").replace(/\s+|\\+|./gu, spellings);

/** `null` for an empty query. */
function search(query, { matchCase = false } = {}) {
  if (!query.trim()) return null;
  const pattern = new RegExp(patternFor(query), matchCase ? "u" : "iu");
  const found = [];
  const before = [0];
  messages.forEach(({ text }, position) => {
    if (pattern.test(text)) found.push(position);
    before.push(found.length);
  });
  const tested = new Map();
  const inText = (number) => tested.get(number) ?? tested.set(number, pattern.test(data.texts[number])).get(number);
  const holds = state.run.rows.map(([type, start, stop, fate, text]) =>
    type === "fate" ? fate === "sent" && before[stop] > before[start] : ["as", "added"].includes(type) && inText(text));
  const holding = new Set();
  const seen = state.run.calls.map(({ changes }) => apply(holding, changes.filter((row) => holds[row])).size > 0);
  return { pattern, messages: found, seen };
}

/** The latest call before the current one that was sent what `needle` found, or -1. */
const lastSeen = (needle) => needle.seen.slice(0, state.call).lastIndexOf(true);
