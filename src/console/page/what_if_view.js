// Tries a manifest on a copy of the cluster. Nothing of it reaches the API server.

import {h} from "/lib/preact/preact";
import {jobReport} from "./job_view.js";
import {aside, once, valueOf, warningList} from "./parts.js";
import {addressOf, redraw} from "./route.js";
import {call, link, newAsker} from "./server.js";
import {countOf, dateOf, figure} from "./words.js";

const MOST_JOBS = 5;
const EXAMPLE = `apiVersion: batch/v1
kind: Job
metadata:
  name: my-training
spec:
  parallelism: 4
  completions: 4
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      annotations:
        platoon.sched/min-members: "4"
        platoon.sched/expected-runtime: 6h
    spec:
      schedulerName: platoon
      restartPolicy: Never
      containers:
        - name: worker
          image: example.com/train
          resources:
            limits: {nvidia.com/gpu: 8}
`;

// A manifest may hold secrets, so it stays out of the address and the browser's storage.
const form = {manifest: EXAMPLE, namespace: ""};
/** @type {{trial: Answer<Trial>, explained: Map<string, Answer<Explanation>>} | undefined} */
let result;
const asker = newAsker();

async function tryIt() {
  const {manifest: body, namespace} = form;
  /** @type {NonNullable<typeof result>} */
  const own = {trial: {}, explained: new Map()};
  const post = (name = "") => call(addressOf("/api/what-if", {namespace, name, asker}), {method: "POST", body});
  const most = link.status?.mostManifestBytes ?? 0;
  result = own;
  redraw();
  own.trial = new Blob([body]).size > most ? {error: `A manifest may have ${figure(most / 1024)} KiB, and this one has more.`} : await post();
  redraw();
  for (const job of own.trial.value?.jobs.slice(0, MOST_JOBS) ?? []) {
    if (job.state !== "Waiting" || result !== own) continue;
    own.explained.set(job.name, await post(job.name));
    redraw();
  }
}

/** @type {(model: import("./model.js").Model, trial: Trial) => import("./parts.js").Child} */
const trialReport = (model, trial) => [
  warningList(trial.warnings),
  trial.jobs.slice(0, MOST_JOBS).map((job) => jobReport(model, job, {value: trial}, result?.explained.get(job.name) ?? {})),
  trial.jobs.length > MOST_JOBS && h("p", null,
    `The manifest makes ${countOf(trial.jobs.length, "job")}, and ${figure(trial.jobs.filter((job) => job.state === "Starts").length)} of them would start now.`),
  aside(`For the cluster as it was on ${dateOf(trial.now)}.`),
];

/** @param {import("./model.js").Model} model */
export function whatIfView(model) {
  const editor = h("form", {
    class: "card editor",
    onSubmit: (/** @type {Event} */ event) => {
      event.preventDefault();
      tryIt();
    },
    onKeyDown: (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && tryIt(),
  },
  h("h2", null, h("label", {for: "manifest"}, "What if I submit this?")),
  h("textarea", {
    id: "manifest", value: form.manifest, wrap: "off", ref: (/** @type {Element?} */ area) => area?.setAttribute("spellcheck", "false"),
    onInput: (/** @type {Event} */ event) => (form.manifest = valueOf(event)),
  }),
  h("div", {class: "tools"},
    h("label", null, "Namespace ", h("input", {
      id: "namespace", value: form.namespace, placeholder: link.status?.namespace,
      onInput: (/** @type {Event} */ event) => (form.namespace = valueOf(event).trim()),
    })),
    h("button", {type: "submit", class: "primary", title: "Ctrl+Enter"}, "Try it")));
  return h("div", {class: "what-if", key: "what-if"}, editor, h("div", {id: "outcome", class: "stack", "aria-live": "polite"},
    result ? once(result.trial, (trial) => trialReport(model, trial), "Trying it on a copy of the cluster…")
      : h("p", {class: "empty"}, "Paste the YAML or JSON of a job to see when and where it would start, and whom it would evict. Nothing is submitted.")));
}
