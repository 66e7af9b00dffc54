// Each queue's use against its guarantee and its share, now and over time.

import {h} from "/lib/preact/preact";
import {queueColour} from "./colours.js";
import {aside, card, choice, once, swatch, table} from "./parts.js";
import {addressOf, parameter} from "./route.js";
import {ask, link} from "./server.js";
import {UsageChart} from "./usage_chart.js";
import {figure, spanOf} from "./words.js";

const USAGE_NOTES = {
  cluster: "From the accounts that the scheduler stores, by days in UTC.",
  recording: "What the recording's pods used, by days in UTC: in all, or up to the time that you choose.",
  snapshot: "A snapshot has no accounts, so this counts only the pods that still run, by days in UTC.",
};

/**
 * A resource's own amount covers those of its models.
 * @param {Record<string, string>} quota
 * @param {string[]} resources
 */
function gpusIn(quota, resources) {
  const amounts = Object.entries(quota).filter(([key]) => {
    const [resource] = key.split("@");
    return resources.includes(resource) && (key === resource || !(resource in quota));
  });
  return amounts.length > 0 ? amounts.reduce((sum, [, amount]) => sum + Number(amount), 0) : undefined;
}

/** @type {(queues: Queue[], resources: string[], usage: DayOfUse[] | undefined) => import("./parts.js").Child} */
function queueTable(queues, resources, usage) {
  const childrenOf = (/** @type {Queue} */ queue) => queues.filter((one) => one.parent === queue.name);
  /** @type {(queue: Queue) => number} */
  const guaranteeOf = (queue) =>
    gpusIn(queue.guaranteed, resources) ?? childrenOf(queue).reduce((sum, one) => sum + guaranteeOf(one), 0);
  /** @type {(queue: Queue) => number} */
  const hoursOf = (queue) => [
    ...(usage ?? []).filter((row) => row.queue === queue.name).map((row) => row.gpuHours), ...childrenOf(queue).map(hoursOf),
  ].reduce((sum, hours) => sum + hours, 0);
  const most = Math.max(1, ...queues.flatMap((queue) => [queue.gpus, queue.fairShareGpus, guaranteeOf(queue)]));
  const percent = (/** @type {number} */ gpus) => `${(100 * gpus) / most}%`;
  const depths = new Map();
  const rows = queues.map((queue) => {
    depths.set(queue.name, (depths.get(queue.parent) ?? -1) + 1);
    const [guarantee, limit] = [guaranteeOf(queue), gpusIn(queue.limit, resources)];
    const isParent = childrenOf(queue).length > 0;
    const colour = isParent ? "var(--soft)" : queueColour(queue.name);
    return {key: queue.name, cells: [
      h("span", {class: "queue", style: {paddingLeft: 18 * depths.get(queue.name)}}, swatch(colour),
        isParent ? queue.name : h("a", {href: addressOf("/jobs", {state: "all", queue: queue.name})}, queue.name)),
      h("div", {class: "gauge", "aria-hidden": "true"},
        h("i", {style: {width: percent(queue.gpus), background: colour}}),
        guarantee > 0 && h("b", {class: "guarantee", style: {left: percent(guarantee)}}),
        h("b", {class: "share", style: {left: percent(queue.fairShareGpus)}})),
      figure(queue.gpus), guarantee ? figure(guarantee) : "–", figure(queue.fairShareGpus), limit == null ? "–" : figure(limit),
      figure(queue.waitingJobs), queue.waitingJobs ? spanOf(queue.longestWaitSeconds) : "–", usage ? figure(Math.round(hoursOf(queue))) : "…",
    ]};
  });
  return [
    table(["Queue", "Use", "#In use", "#Guarantee", "#Fair share", "#Limit", "#Waiting jobs", "#Longest wait", "#GPU-hours"], rows),
    h("ul", {class: "key"},
      h("li", null, h("b", {class: "guarantee"}), "Guarantee"),
      h("li", null, h("b", {class: "share"}), "Fair share, by the present demand and past use")),
  ];
}

/** @param {import("./model.js").Model} model */
export function queuesView(model) {
  const usage = ask("usage", {days: parameter("days") || "30"});
  return h("div", {class: "stack", key: "queues"},
    card("GPUs by queue", once(ask("queues"), ({queues}) => queueTable(queues, model.gpuResources, usage.value?.usage))),
    h("section", {class: "card"},
      h("div", {class: "tools"}, h("h2", null, "GPU-hours by day"), choice("Span", "days", [["30", "30 days"], ["90", "90 days"], ["365", "A year"]])),
      once(usage, (value) => (value.usage.length > 0 ? h(UsageChart, {usage: value.usage}) : h("p", {class: "empty"}, "No GPU use has been counted."))),
      aside(USAGE_NOTES[link.status?.kind ?? "cluster"])));
}
