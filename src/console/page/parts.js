// Pieces that several views have. Preact makes text nodes of all strings, so names stay text.

import {h} from "/lib/preact/preact";
import {queueColour} from "./colours.js";
import {addressOf, adjust, parameter} from "./route.js";
import {figure} from "./words.js";

/** @typedef {import("/lib/preact/preact").Child} Child */

/** @param {Event} event */
export const valueOf = (event) => /** @type {HTMLInputElement} */ (event.target).value;

/** @type {(title: Child, ...children: Child[]) => Child} */
export const card = (title, ...children) => h("section", {class: "card"}, h("h2", null, title), children);

/** @param {Child[]} children */
export const aside = (...children) => h("p", {class: "soft"}, children);

/** @param {string} name */
export const jobLink = (name) => h("a", {href: addressOf("/job", {name})}, name);

/** @param {string} colour */
export const swatch = (colour) => h("i", {class: "swatch", style: {background: colour}});

/** @param {string} name */
export const queueLabel = (name) => (name ? h("span", {class: "queue"}, swatch(queueColour(name)), name) : "–");

/** @param {Job} job */
export const stateLabel = ({state}) => h("span", {class: `pill ${state}`}, state === "Starts" ? "Starting" : state);

/** @param {([string, Child] | false)[]} rows */
export const facts = (rows) =>
  h("dl", null, rows.map((row) => row && [h("dt", null, row[0]), h("dd", null, row[1])]));

/**
 * @template T
 * @param {T[]} items
 * @param {number} most
 * @param {(item: T) => Child} show
 */
export const shortList = (items, most, show) => h("ul", {class: "plain"},
  items.slice(0, most).map((item) => h("li", null, show(item))),
  items.length > most && h("li", {class: "soft"}, `and ${figure(items.length - most)} more`));

/**
 * @param {string[]} heads One that starts with "#" is of a column of numbers.
 * @param {{key: string, cells: Child[]}[]} rows
 */
export function table(heads, rows) {
  const classes = heads.map((head) => (head.startsWith("#") ? "number" : ""));
  const line = heads.map((head, i) => h("th", {class: classes[i], scope: "col"}, head.replace("#", "")));
  return h("div", {class: "wide"}, h("table", null, h("thead", null, h("tr", null, line)), h("tbody", null,
    // Preact keeps keys in a plain object, where a name such as "constructor" is taken.
    rows.map(({key, cells}) => h("tr", {key: `/${key}`}, cells.map((cell, i) => h("td", {class: classes[i]}, cell)))))));
}

/** @param {string} label */
export const searchBox = (label) => h("input", {
  id: "search", type: "search", placeholder: label, "aria-label": label, value: parameter("q"),
  onInput: (/** @type {Event} */ event) => adjust({q: valueOf(event), page: ""}),
});

/**
 * Buttons that set a parameter of the address. The first is its default.
 * @param {string} label
 * @param {string} name
 * @param {[string, string][]} options Values and their texts.
 */
export const choice = (label, name, options) => h("div", {class: "choice", role: "group", "aria-label": label},
  options.map(([value, text], i) => h("button", {
    "aria-pressed": String((parameter(name) || options[0][0]) === value),
    onClick: () => adjust({[name]: i === 0 ? "" : value, page: ""}),
  }, text)));

/** @param {string[]} warnings */
export const warningList = (warnings) =>
  warnings.length > 0 && h("div", {class: "notice"}, shortList(warnings, 20, (text) => `Warning: ${text}`));

/**
 * @template T
 * @param {Answer<T>} answer
 * @param {(value: T) => Child} show
 * @param {string} meanwhile
 */
export function once(answer, show, meanwhile = "Loading…") {
  if (answer.value) return show(answer.value);
  return answer.error ? h("p", {class: "notice bad", role: "alert"}, answer.error) : aside(meanwhile);
}
