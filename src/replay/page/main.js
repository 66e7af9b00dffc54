// Reads the data, and ties the slider to the maps and charts.

/** @type {Report} */
const data = JSON.parse(byId("data").textContent ?? "");
const isReplay = data.kind === "replay";
const nodes = data.nodes.map(([name, rack, gpus], id) => ({id, name, rack, gpus}));
const maps = data.runs.map((run, index) => new GpuMap(run, index, nodes));
const slider = /** @type {HTMLInputElement} */ (byId("slider"));
const finder = /** @type {HTMLInputElement} */ (byId("search"));
/** @type {{cursors: ((time: number) => void)[], pointedJob?: number, player?: number}} */
const view = {cursors: []};

function drawMaps() {
  const wanted = finder.value.trim().toLowerCase();
  /** @param {Stay} stay */
  const isLit = (stay) => view.pointedJob != null
    ? stay.job === view.pointedJob
    : !wanted || [data.jobs[stay.job][0], nodes[stay.node].name].some((name) => name.toLowerCase().includes(wanted));
  for (const map of maps) map.draw(isLit);
}

/** @param {number | string} wanted */
function seek(wanted) {
  slider.value = String(wanted);
  const time = Number(slider.value);
  byId("clock").textContent = isReplay ? clockTime(time) : time === 0 ? "before" : `step ${time} of ${data.end}`;
  for (const moveCursor of view.cursors) moveCursor(time);
  // A replay's stays all end at its end, so that moment would be blank.
  for (const map of maps) map.seek(isReplay ? Math.min(time, data.end - 1e-4) : time);
  drawMaps();
}

/** @type {(map: GpuMap, event: MouseEvent) => void} */
function point(map, event) {
  const {node, stay} = event.type === "mouseleave" ? {node: undefined, stay: undefined}
    : map.find(event.offsetX, event.offsetY);
  const tip = byId("tip");
  tip.hidden = !node;
  if (node) {
    const job = stay && data.jobs[stay.job];
    tip.textContent = [job ? `${job[0]} (${counted(job[1], "GPU")})` : "Free",
                       node.rack ? `${node.name} in ${node.rack}` : node.name,
                       stay && USE_NOTES[stay.use]].filter(Boolean).join("\n");
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight)}px`;
  }
  if (view.pointedJob === stay?.job) return;
  view.pointedJob = stay?.job;
  drawMaps();
}

function togglePlay() {
  clearInterval(view.player);
  const advance = () => {
    seek(Number(slider.value) + (isReplay ? data.end / 400 : Math.ceil(data.end / 100)));
    if (Number(slider.value) >= data.end * 0.99999) togglePlay();
  };
  if (!view.player && Number(slider.value) >= data.end * 0.99999) seek(0);
  view.player = view.player ? undefined : setInterval(advance, isReplay ? 80 : 250);
  byId("play").textContent = view.player ? "Pause" : "Play";
}

function showFigures() {
  const racks = new Set(nodes.map((node) => node.rack).filter(Boolean)).size;
  byId("kind").textContent = data.search ? "capacity" : data.kind;
  if (data.search) showSearch(data.search);
  byId("facts").textContent = [
    counted(data.jobs.length, "job"), counted(nodes.length, "node"), racks > 0 && counted(racks, "rack"),
    counted(nodes.reduce((sum, node) => sum + node.gpus, 0), "GPU"), isReplay && span(data.measuredEnd),
  ].filter(Boolean).join(" · ");
  showSummary(data.columns ?? data.runs, isReplay ? REPLAY_MEASURES : SIMULATE_MEASURES);
  showList("preemptions", ["Pod", "Node", "For"], data.preemptions ?? []);
  showList("moves", ["Pod", "From", "To", "For"], data.moves ?? []);
  data.runs.forEach((run, index) => {
    const rows = run.pending.map(([job, message]) => [data.jobs[job][0], message]);
    showList("pending", ["Job", "Why"], rows, isReplay && runLabel(run, index));
  });
  if (!isReplay) return;
  showWaits(data.runs);
  showQueues(data.runs);
  show("timeline", element("div", {id: "charts"}));
  if (data.end > data.measuredEnd + 1)
    show("timeline", note("Shaded: after the last submission, and left out of the means."));
}

function fitWindow() {
  const columns = rackColumns(nodes);
  if (data.search) drawSearch(byId("sizes-chart"), data.search);
  if (isReplay) view.cursors = drawCharts(byId("charts"), data, seek);
  for (const map of maps) map.resize(columns);
  seek(slider.value);
}

showFigures();
byId("panels").classList.toggle("stacked", nodes.length > 256);
for (const map of maps) {
  byId("panels").append(map.panel);
  map.canvas.onmousemove = map.canvas.onmouseleave = (event) => point(map, event);
}
filled(slider, {max: data.end, step: isReplay ? "any" : 1}, []);
slider.value = String(isReplay ? data.measuredEnd / 2 : data.end);
slider.oninput = () => seek(slider.value);
finder.oninput = drawMaps;
byId("play").onclick = togglePlay;
addEventListener("resize", fitWindow);
matchMedia("(prefers-color-scheme: dark)").onchange = drawMaps;
fitWindow();
