// The line, and the jobs that run.

import {h} from "/lib/preact/preact";
import {aside, choice, jobLink, queueLabel, searchBox, stateLabel, table, valueOf} from "./parts.js";
import {adjust, parameter} from "./route.js";
import {ask} from "./server.js";
import {countOf, figure, inOrder, sentencesOf, spanOf, startOf} from "./words.js";

const PAGE = 100;
/** @type {Record<string, (job: Job) => string>} */
const FILTERS = {
  queue: (job) => job.queue,
  namespace: (job) => job.name.slice(0, job.name.indexOf("/")),
  user: (job) => job.user,
  reason: (job) => job.reason,
};

/** @type {(name: string, jobs: Job[]) => import("./parts.js").Child} */
function filterMenu(name, jobs) {
  const chosen = parameter(name);
  const values = [...new Set([chosen, ...jobs.map(FILTERS[name])])].filter(Boolean).sort(inOrder);
  return h("select", {
    id: name, "aria-label": name, onChange: (/** @type {Event} */ event) => adjust({[name]: valueOf(event), page: ""}),
  }, ["", ...values].map((value) => h("option", {key: `/${value}`, value, selected: value === chosen}, value || `All ${name}s`)));
}

/** @param {Job[]} jobs */
function filtered(jobs) {
  const words = parameter("q").toLowerCase().split(/\s+/).filter(Boolean);
  const rules = Object.entries(FILTERS).map(([name, of]) => ({of, value: parameter(name)})).filter(({value}) => value);
  return jobs.filter((job) => rules.every(({of, value}) => of(job) === value) && words.every((word) =>
    [job.name, job.queue, job.user, job.reason, ...job.nodes].some((text) => text.toLowerCase().includes(word))));
}

/** @param {import("./model.js").Model} model */
export function jobsView(model) {
  const running = model.jobs.filter((job) => job.state === "Running");
  const state = parameter("state");
  const all = state === "running" ? running : state === "all" ? [...model.waiting, ...running] : model.waiting;
  const jobs = filtered(all);
  const pages = Math.ceil(jobs.length / PAGE);
  const page = Math.max(Math.min(Math.trunc(Number(parameter("page"))) || 1, pages), 1);
  const forecast = state === "running" || model.waiting.length === 0 ? undefined : ask("forecast").value;
  const rows = jobs.slice((page - 1) * PAGE, page * PAGE).map((job) => ({key: job.name, cells: [
    job.place ? figure(job.place) : "–", jobLink(job.name), stateLabel(job), queueLabel(job.queue), job.user, figure(job.gpus),
    h("span", {title: job.message}, job.reason || "–", job.message && h("small", null, " ", sentencesOf(job.message)[0])),
    startOf(job, forecast, model.now),
    job.created == null ? "–" : spanOf(model.now - job.created),
  ]}));
  /** @type {(text: string, to: number) => import("./parts.js").Child} */
  const turner = (text, to) => h("button", {disabled: to < 1 || to > pages, onClick: () => adjust({page: String(to)})}, text);
  return h("section", {class: "card", key: "jobs", "aria-label": "Jobs"},
    h("div", {class: "tools"},
      choice("State", "state", [
        ["waiting", `Waiting ${figure(model.waiting.length)}`], ["running", `Running ${figure(running.length)}`], ["all", "All"],
      ]),
      searchBox("Search jobs"),
      Object.keys(FILTERS).map((name) => filterMenu(name, all))),
    rows.length === 0
      ? h("p", {class: "empty"}, all.length > 0 ? "No job matches." : `No job ${{running: "runs", all: "runs or waits"}[state] ?? "waits"}.`)
      : table(["#Place", "Job", "State", "Queue", "User", "#GPUs", "Reason", "#Start", "#Age"], rows),
    pages > 1 && h("div", {class: "tools pager"},
      turner("Previous", page - 1), `Page ${page} of ${pages}, with ${countOf(jobs.length, "job")} in all`, turner("Next", page + 1)),
    forecast && aside("A start that lies ahead is a forecast. ", forecast.assumptions.join(" ")));
}
