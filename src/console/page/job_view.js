// A job's page: why it waits, until when, and what would start it.

import {h} from "/lib/preact/preact";
import {MapCanvas} from "./map_canvas.js";
import {aside, card, facts, jobLink, once, queueLabel, shortList, stateLabel} from "./parts.js";
import {addressOf, go, parameter} from "./route.js";
import {ask, link} from "./server.js";
import {capital, countOf, dateOf, figure, inOrder, sentencesOf, startOf} from "./words.js";

/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./parts.js").Child} Child */

const MOST_NAMES = 12;
const FORECASTING = "Working out the forecast…";

/** @type {(job: Job, explained: Explanation | undefined) => Child} */
function causeCard(job, explained) {
  const ahead = explained?.ahead ?? [];
  const [first, ...causes] = sentencesOf(job.message || "No scheduler has written a cause on its pods yet");
  return card("Why it waits",
    job.reason && h("p", {class: "lead"}, job.reason),
    h("p", null, first),
    causes.length > 0 && h("ul", {class: "causes"}, causes.map((cause) => h("li", null, cause))),
    facts([
      job.place > 0 && ["Place in line", figure(job.place)],
      explained?.fit != null && ["Members that fit", `${figure(explained.fit)} of ${figure(explained.members ?? 0)}`],
      ahead.length > 0 && ["Behind", shortList(ahead, 3, jobLink)],
    ]));
}

/** @type {(job: Job, forecast: Forecast, now: number) => Child} */
function startFacts(job, forecast, now) {
  const start = forecast.starts[job.name];
  if (start === undefined) return aside(FORECASTING);
  const victims = Object.entries(start?.victims ?? {});
  return [
    h("p", {class: "lead start"}, capital(startOf(job, forecast, now))),
    !start && h("p", null, job.place === 0 ? "It is not in line yet." : [
      "The forecast finds no start. It goes by the run times that pods declare with ",
      h("code", null, "platoon.sched/expected-runtime"), ".",
    ]),
    start && facts([
      job.state === "Waiting" && ["By", dateOf(start.time)],
      !link.status?.isOneNamespace && ["Evicts", victims.length === 0 ? "Nobody"
        : shortList(victims, MOST_NAMES, ([name, pods]) => [jobLink(name), ` (${countOf(pods, "pod")})`])],
    ]),
    job.state === "Waiting" && aside(forecast.assumptions.join(" ")),
  ];
}

/** @param {Explanation} explained */
function remedies({suggestions = []}) {
  if (link.status?.isOneNamespace) return aside("With the right to read the whole cluster, platoon also says what would start it.");
  if (suggestions.length === 0) return h("p", null, "None of the changes that platoon tried would start it.");
  return [
    h("ul", {class: "remedies"}, suggestions.map(({text}) => h("li", null, capital(text)))),
    aside("Each was tried on a copy of the cluster, and starts the job by itself."),
  ];
}

/** @type {(model: Model, job: Job, start: Start | null | undefined) => Child} */
function placeCard(model, job, start) {
  const nodes = [...new Set([...job.nodes, ...(start?.nodes ?? [])])].sort(inOrder);
  if (nodes.length === 0) return null;
  const racks = new Set(nodes.map((name) => model.placeNamed.get(name)?.node.rack).filter(Boolean)).size;
  const victims = start?.victims ?? {};
  const more = nodes.length > MOST_NAMES ? ` and ${figure(nodes.length - MOST_NAMES)} more` : "";
  return h("section", {class: "card place"},
    h("h2", null, job.state === "Running" ? "Where it runs" : "Where it would start"),
    h("p", null, countOf(nodes.length, "node"), racks > 0 && ` in ${countOf(racks, "rack")}`, ": ", nodes.slice(0, MOST_NAMES).join(", "), more),
    model.gpus.all > 0 && h(MapCanvas, {
      model, zoom: 0, emphasisKey: [job.name, ...nodes, ...Object.keys(victims)].join(),
      emphasis: {byJob: false, isLit: ({name}) => name === job.name || Object.hasOwn(victims, name), ringed: new Set(nodes), coming: job},
      choose: (node, chosen) => node && go(addressOf("/map", {node: node.name, job: chosen?.name})),
    }));
}

/**
 * It serves the jobs of a manifest too.
 * @param {Model} model
 * @param {Job} job
 * @param {Answer<Forecast>} forecast
 * @param {Answer<Explanation>} explained
 */
export function jobReport(model, job, forecast, explained) {
  const waits = job.state === "Waiting";
  return h("article", {class: "job"},
    h("header", null, h("h1", null, job.name), stateLabel(job),
      h("p", {class: "soft"}, `${countOf(job.gpus, "GPU")} in ${countOf(job.pods, "pod")} · ${job.user}`, job.queue && [" · ", queueLabel(job.queue)])),
    h("div", {class: waits ? "cards" : "stack"},
      waits && causeCard(job, explained.value),
      job.state === "Running"
        ? card("Started", h("p", {class: "lead start"}, startOf(job, undefined, model.now)), job.started != null && aside(dateOf(job.started)))
        : card("When it starts", once(forecast, (value) => startFacts(job, value, model.now), FORECASTING)),
      waits && card("What would start it", once(explained, remedies, "Trying changes on a copy of the cluster…"))),
    placeCard(model, job, forecast.value?.starts[job.name]));
}

/** @param {Model} model */
export function jobView(model) {
  const name = parameter("name");
  const job = model.jobNamed.get(name);
  const report = job && jobReport(model, job, job.state === "Running" ? {} : ask("forecast"), job.state === "Waiting" ? ask("job", {name}) : {});
  return h("div", {key: "job"}, report ?? card(name, h("p", null, "No job of this name runs or waits. It may have ended."),
    h("a", {href: addressOf("/jobs", {state: "all"})}, "See all jobs")));
}
