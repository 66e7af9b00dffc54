// The first view: the map, with the cluster's totals above it and what is chosen beside it.

import {h} from "/lib/preact/preact";
import {queueColour} from "./colours.js";
import {MapCanvas} from "./map_canvas.js";
import {aside, card, choice, facts, queueLabel, searchBox, shortList, stateLabel, swatch} from "./parts.js";
import {addressOf, adjust, parameter} from "./route.js";
import {ask} from "./server.js";
import {countOf, dateOf, figure, sentencesOf, startOf} from "./words.js";

/** @typedef {import("./model.js").Model} Model */

const MOST_ZOOM = 8;
const MARKS = [
  ["free", "Free"], ["held", "Held for a job"], ["sick", "Sick or excluded"], ["avoided", "Avoided"],
  ["maintenance", "In maintenance"], ["closing", "Maintenance ahead"], ["cordoned", "Cordoned"],
];
/** @type {Record<string, string | undefined>} */
const HOLD_WORDS = {
  reservation: "Reserved for", victims: "Being cleared for", spares: "A spare of", standby: "On standby for",
};

/** @type {(name: string, more?: object) => import("./parts.js").Child} */
const chooser = (name, more) => h("a", {href: addressOf("/map", {colour: parameter("colour"), zoom: parameter("zoom"), ...more})}, name);

/** @param {Model} model */
function totals({gpus, jobs, waiting, nodes, closed, busy}) {
  const share = gpus.all > 0 ? Math.floor((100 * gpus.used) / gpus.all) : 0;
  return h("div", {class: "totals"}, [
    ["GPUs in use", `${share}%`, `${figure(gpus.used)} of ${figure(gpus.all)}`],
    ["Free GPUs", figure(gpus.free), `and ${figure(gpus.held)} held`],
    ["Running jobs", figure(jobs.length - waiting.length), `on ${countOf(busy, "node")}`],
    ["Waiting jobs", figure(waiting.length), `for ${countOf(waiting.reduce((sum, job) => sum + job.gpus, 0), "GPU")}`],
    ["Nodes out of service", figure(closed), `of ${figure(nodes.length)}`],
  ].map(([title, value, rest]) => h("div", {class: "card"}, h("h2", null, title), h("b", null, value), " ", h("span", {class: "soft"}, rest))));
}

/** @type {(model: Model, job: Job) => import("./parts.js").Child} */
function jobPanel(model, job) {
  const forecast = job.state === "Running" ? undefined : ask("forecast").value;
  return card(job.name,
    facts([
      ["State", stateLabel(job)], ["Queue", queueLabel(job.queue)], ["User", job.user],
      ["Size", `${countOf(job.gpus, "GPU")} in ${countOf(job.pods, "pod")}`],
      [job.state === "Running" ? "Started" : "Starts", startOf(job, forecast, model.now)],
    ]),
    job.message && h("p", null, sentencesOf(job.message)[0]),
    job.state !== "Running" && forecast?.starts[job.name] && aside("The map outlines where it would start."),
    h("p", null, h("a", {href: addressOf("/job", {name: job.name})}, "Open its page")));
}

/** @param {import("./model.js").Place} place */
function nodePanel({node, cells, holds}) {
  const jobs = /** @type {Job[]} */ ([...new Set(cells)].filter(Boolean));
  return card(node.name,
    node.why && h("p", {class: "notice"}, node.why, node.state === "closing" && ` on ${dateOf(node.closesAt ?? 0)}`, "."),
    facts([
      !!node.block && ["Block", node.block], !!node.rack && ["Rack", node.rack],
      ["GPUs", `${figure(node.gpus)} ${node.model}`],
      ["Jobs", jobs.length ? shortList(jobs, 8, (job) => chooser(job.name, {job: job.name, node: node.name})) : "None"],
    ]),
    holds.map((hold) => h("p", null, HOLD_WORDS[hold.kind] ?? "Held for", " ", chooser(hold.job, {job: hold.job}))));
}

/** @type {(model: Model, matches: (name: string) => boolean) => import("./parts.js").Child} */
function foundPanel(model, matches) {
  const jobs = model.jobs.filter((job) => matches(job.name));
  const nodes = model.nodes.filter((node) => matches(node.name));
  return card(`${countOf(jobs.length, "job")} and ${countOf(nodes.length, "node")}`,
    shortList(jobs, 10, ({name}) => chooser(name, {job: name})),
    shortList(nodes, 10, ({name}) => chooser(name, {node: name})));
}

/** @param {Model} model */
function linePanel(model) {
  if (model.waiting.length === 0) return card("Next in line", aside("No job waits."));
  const forecast = ask("forecast").value;
  return card("Next in line",
    shortList(model.waiting, 6, (job) => h("div", {class: "entry"},
      swatch(queueColour(job.queue)), chooser(job.name, {job: job.name}),
      h("small", null, `${countOf(job.gpus, "GPU")} · ${startOf(job, forecast, model.now).replace("unknown", "start unknown")}`))));
}

/** @param {Model} model */
function queuePanel(model) {
  return card("GPUs by queue", shortList(model.queues, 12, ([name, gpus]) => h("button", {
    class: "row", "aria-pressed": String(parameter("queue") === name),
    onClick: () => adjust({queue: parameter("queue") === name ? "" : name, job: "", node: ""}),
  }, queueLabel(name), figure(gpus))));
}

/** @type {(model: Model, job: Job | undefined, matches: (name: string) => boolean) => import("./map_paint.js").Emphasis} */
function emphasisOf(model, job, matches) {
  const byJob = parameter("colour") === "job";
  if (job) {
    const start = job.state === "Running" ? undefined : ask("forecast").value?.starts[job.name];
    return {byJob, isLit: (one) => one === job, ringed: new Set([...job.nodes, ...(start?.nodes ?? [])]), coming: job};
  }
  const queue = parameter("queue");
  const found = parameter("q").trim() ? model.nodes.map((node) => node.name).filter(matches) : [];
  return {
    byJob,
    isLit: queue || parameter("q").trim()
      ? (one, node) => (!queue || one.queue === queue) && (matches(one.name) || matches(node.name)) : undefined,
    ringed: new Set([parameter("node"), ...found]),
  };
}

/** @param {Model} model */
export function mapView(model) {
  const job = model.jobNamed.get(parameter("job"));
  const place = model.placeNamed.get(parameter("node"));
  const wanted = parameter("q").trim().toLowerCase();
  const matches = (/** @type {string} */ name) => !wanted || name.toLowerCase().includes(wanted);
  const zoom = Math.min(Math.max(Math.trunc(Number(parameter("zoom"))) || 0, 0), MOST_ZOOM);
  /** @type {(label: string, text: string, to: number) => import("./parts.js").Child} */
  const zoomButton = (label, text, to) =>
    h("button", {"aria-label": label, onClick: () => adjust({zoom: to > 0 ? String(Math.min(to, MOST_ZOOM)) : ""})}, text);
  const emphasis = emphasisOf(model, job, matches);
  return h("div", {class: "map-view", key: "map"},
    totals(model),
    h("section", {class: "card floor", "aria-label": "Map"},
      h("div", {class: "tools"},
        searchBox("Find a job or node"),
        choice("Colour", "colour", [["queue", "By queue"], ["job", "By job"]]),
        h("div", {class: "choice"}, zoomButton("Zoom out", "−", zoom - 1), zoomButton("Zoom in", "+", zoom + 1))),
      model.gpus.all === 0 && aside("No node has GPUs."),
      h(MapCanvas, {
        model, zoom, emphasis, emphasisKey: [location.search, ...emphasis.ringed].join(),
        choose: (node, chosen) => adjust({node: node?.name, job: chosen?.name, q: "", queue: ""}),
      }),
      h("ul", {class: "key"}, MARKS.map(([name, text]) => h("li", null, h("i", {class: `mark ${name}`}), text)))),
    h("aside", null,
      (parameter("job") || place) && h("button", {onClick: () => adjust({job: "", node: ""})}, "Show all"),
      job ? jobPanel(model, job) : parameter("job") && card(parameter("job"), aside("It neither runs nor waits.")),
      place && nodePanel(place),
      !job && !place && (wanted ? foundPanel(model, matches) : [queuePanel(model), linePanel(model)])));
}
