// The frame around the views, and the keys that work everywhere.

import {h, render} from "/lib/preact/preact";
import {jobView} from "./job_view.js";
import {jobsView} from "./jobs_view.js";
import {mapView} from "./map_view.js";
import {modelOf} from "./model.js";
import {card, once, valueOf, warningList} from "./parts.js";
import {queuesView} from "./queues_view.js";
import {addressOf, adjust, go, parameter, redraw} from "./route.js";
import {ask, link} from "./server.js";
import {whatIfView} from "./what_if_view.js";
import {countOf, dateOf} from "./words.js";

const VIEWS = [
  {path: "/map", title: "Map", draw: mapView, needsCluster: true},
  {path: "/jobs", title: "Jobs", draw: jobsView},
  {path: "/queues", title: "Queues", draw: queuesView, needsCluster: true},
  {path: "/what-if", title: "What if", draw: whatIfView, needsCluster: true},
  {path: "/job", title: "Job", draw: jobView, tab: "/jobs"},
];
const dark = matchMedia("(prefers-color-scheme: dark)");

const tabs = () => VIEWS.filter((view) => !view.tab && !(view.needsCluster && link.status?.isOneNamespace));
const presentView = () => VIEWS.find((view) => view.path === location.pathname) ?? tabs()[0];
const theme = () => localStorage.getItem("theme") ?? (dark.matches ? "dark" : "light");

// A choice that agrees with the system's is not kept, so the page follows the system again.
function switchTheme() {
  const other = theme() === "dark" ? "light" : "dark";
  if ((other === "dark") === dark.matches) localStorage.removeItem("theme");
  else localStorage.setItem("theme", other);
  redraw();
}

function alarm() {
  const stale = "What you see may be out of date, and the page goes on when it is back.";
  if (link.failure === "token") return "This page lacks the console's token. Open the address that platoon console has printed.";
  if (link.failure) return `The console does not answer. ${stale}`;
  return link.status?.problem ? `The API server does not answer (${link.status.problem}). ${stale}` : "";
}

/** @param {Status} status */
function timeSlider({from, until}) {
  if (from == null || until == null) return null;
  const at = Date.parse(parameter("at")) / 1000 || from;
  const move = (/** @type {Event} */ event) => adjust({at: new Date(Number(valueOf(event)) * 1000).toISOString()});
  return h("label", {class: "clock"},
    h("input", {
      id: "time", type: "range", min: Math.floor(from), max: Math.ceil(until), value: String(Math.floor(at)),
      "aria-label": "Time in the recording", "aria-valuetext": dateOf(at), onInput: move,
    }),
    dateOf(at));
}

/** @type {(status: Status, cluster: Cluster | undefined) => import("./parts.js").Child} */
function source(status, cluster) {
  const live = alarm() ? "Offline" : "Live";
  const kind = {cluster: live, snapshot: "Snapshot", recording: "Recording"}[status.kind];
  return h("p", {class: "source"},
    h("span", {class: `pill ${kind}`}, kind),
    h("span", {class: "soft", title: status.title}, status.isOneNamespace ? `The namespace ${status.namespace}` : status.title),
    status.kind === "snapshot" && cluster && h("span", {class: "soft"}, dateOf(cluster.now)));
}

/** @param {Cluster} cluster */
function content(cluster) {
  const view = presentView();
  const {warnings} = cluster;
  return [
    warnings.length > 0 && h("details", {key: "warnings"}, h("summary", null, countOf(warnings.length, "warning")), warningList(warnings)),
    view.needsCluster && link.status?.isOneNamespace
      ? card(view.title, h("p", null, "This view needs the right to read the whole cluster."))
      : view.draw(modelOf(cluster)),
  ];
}

function page() {
  const {status} = link;
  const cluster = status ? ask("cluster") : {};
  const view = presentView();
  document.title = `${view.tab ? parameter("name") : view.title} · platoon`;
  return h("div", {id: "page"},
    h("header", {class: "top"},
      h("span", {class: "brand"}, h("img", {src: "/icon.svg", alt: ""}), "platoon"),
      h("nav", {"aria-label": "Views"}, tabs().map(({path, title}) =>
        h("a", {href: addressOf(path), "aria-current": path === (view.tab ?? view.path) ? "page" : null}, title))),
      status && timeSlider(status),
      status && source(status, cluster.value),
      h("button", {id: "theme", onClick: switchTheme}, theme() === "dark" ? "Light" : "Dark")),
    h("p", {id: "alarm", role: "alert"}, alarm()),
    h("main", {tabIndex: -1}, (status || !link.failure) && once(cluster, content)));
}

/** @type {Element | undefined} */
let root;
let shownPath = location.pathname;

function draw() {
  document.documentElement.dataset.theme = theme();
  root = render(page(), document.body, root);
  if (shownPath === location.pathname) return;
  shownPath = location.pathname;
  // The link that had the focus may be gone, and the keyboard goes on from the new view.
  document.querySelector("main")?.focus();
  document.querySelector("main")?.scrollTo(0, 0);
}

addEventListener("click", (event) => {
  const anchor = /** @type {Element} */ (event.target).closest("a");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(anchor.href);
});
addEventListener("keydown", (event) => {
  const isTyping = /** @type {Element} */ (event.target).matches("input, select, textarea");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const tab = tabs()[Number(event.key) - 1];
  if (tab) go(addressOf(tab.path));
  if (event.key !== "/") return;
  event.preventDefault();
  document.getElementById("search")?.focus();
});
for (const name of ["redraw", "popstate"]) addEventListener(name, draw);
dark.addEventListener("change", draw);
draw();
