// Elements and figures. Names only ever become text nodes, never markup.

const RUN_COLOURS = ["#2563eb", "#ea7317", "#12a37f", "#c026d3", "#a38a00", "#e11d48"];
/** @param {number} index */
const runColour = (index) => RUN_COLOURS[index % RUN_COLOURS.length];
/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {<T extends Element>(node: T, attributes: Attributes, children: Child[]) => T} */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, all?: Attributes, ...children: Child[]) => HTMLElementTagNameMap[K]} */
const element = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(run: {config: string}, index: number) => HTMLElement} */
const runLabel = (run, index) =>
  element("span", {}, element("i", {class: "dot", style: `background:${runColour(index)}`}), run.config);

/** @type {Format} */
const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);
/** @type {Format} */
const amount = (value) =>
  value == null ? "–" : value.toLocaleString("en", {maximumFractionDigits: value < 100 ? 2 : 0});
/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {Format} */
function span(seconds) {
  if (seconds == null) return "–";
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 360000) return `${(seconds / 3600).toFixed(1)} h`;
  return `${(seconds / 86400).toFixed(1)} d`;
}

/** @param {number} seconds */
function clockTime(seconds) {
  const time = new Date(seconds * 1000).toISOString().slice(11, 19);
  return seconds < 86400 ? time : `${Math.floor(seconds / 86400)} d ${time}`;
}

/** @type {(id: string, ...children: Child[]) => void} */
function show(id, ...children) {
  byId(id).hidden = false;
  byId(id).append(...children);
}

/** @param {string} text */
const note = (text) => element("p", {class: "note"}, text);

