// Making elements, and showing other people's text. Nothing on this page is ever parsed as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

const figure = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const percent = (share) => `${Math.round(share * 100)}%`;
const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (value, least, most) => Math.max(Math.min(value, most), least);

/** Control codes, and the characters that reorder a line. The terminal spells out the same ones. */
const CONTROLS = /\r(?!\n)|[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const MOST_MARKS = 200;

/** Strings among `children` become text nodes. */
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function button(attributes, onClick, ...children) {
  const node = element("button", attributes, ...children);
  node.addEventListener("click", onClick);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS(byId("tradeoff-plot").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const swatch = (name) => element("span", { class: `swatch ${name}` });

/** About `count` round numbers from 0 to `most`, at least `finest` apart. */
function ticks(most, count, finest = 1) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most / count, finest)));
  const gap = power * [1, 2, 5, 10].find((factor) => factor * power >= most / count);
  return Array.from({ length: Math.floor(most / gap + 1e-9) + 1 }, (_, index) => index * gap);
}

/** `text` with its control characters spelled out, so that they are seen and not obeyed. */
function inert(text) {
  return text.replace(CONTROLS, (control) => {
    const code = control.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** By most of its words. The browser's own guess goes by the first, which is often a product's name. */
function direction(text) {
  const words = text.slice(0, 400).match(/[\p{L}\p{M}]+/gu) ?? [];
  const rightToLeft = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  return rightToLeft && 2 * rightToLeft >= words.length ? "rtl" : "ltr";
}

/** Nodes for `text`, with what `pattern` matches marked. */
function marked(text, pattern) {
  const nodes = [];
  let done = 0;
  for (const match of pattern ? text.matchAll(new RegExp(pattern, `${pattern.flags}g`)) : []) {
    nodes.push(inert(text.slice(done, match.index)), element("mark", {}, inert(match[0])));
    done = match.index + match[0].length;
    if (nodes.length >= 2 * MOST_MARKS) break;
  }
  return [...nodes, inert(text.slice(done))];
}

/** A short text in its own direction. */
const phrase = (attributes, text, pattern) =>
  element("span", { ...attributes, dir: direction(text) }, ...marked(text, pattern));

/** A whole text, with each run of lines in its own direction. */
function paragraphs(text, pattern) {
  const runs = [];
  for (const line of RIGHT_TO_LEFT.test(text) ? text.split(/(?<=\n)/) : [text]) {
    const dir = direction(line);
    if (runs.at(-1)?.dir === dir) runs.at(-1).text += line;
    else runs.push({ dir, text: line });
  }
  const block = element("pre", { tabindex: 0 });
  for (const run of runs) block.append(element("span", { dir: run.dir }, ...marked(run.text, pattern)));
  return block;
}

/** A table's cell, from the text and the mark that the terminal has for it. */
const cell = ([text, mark]) => element("td", mark ? { class: mark } : {}, text);
const tableHead = (columns) =>
  element("thead", {}, element("tr", {}, ...columns.map((name) => element("th", { scope: "col" }, name))));
