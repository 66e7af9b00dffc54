// Reads the data, and ties the slider to the maps and charts.
//
// nodes: [name, rack, GPUs] each.  jobs: [name, GPUs] each.  runs: the figures of `-o json`, and
//   capacity: time, node, GPUs, ... in one flat list
//   stays:    from, to, job, node, GPUs, use, ... in one flat list
//   pending:  [job, message] each
// search: what `capacity -o json` prints, in that command's report.
// Times are seconds from the start. For `simulate` they count decisions.

const data = JSON.parse(byId("data").textContent);
const isReplay = data.kind === "replay";
const nodes = data.nodes.map(([name, rack, gpus], id) => ({id, name, rack, gpus}));
const maps = data.runs.map((run, index) => new GpuMap(run, index, nodes));
const slider = byId("slider");
const view = {cursors: [], pointedJob: null, player: null};

function drawMaps() {
  const wanted = byId("search").value.trim().toLowerCase();
  const isLit = (stay) => view.pointedJob != null
    ? stay.job === view.pointedJob
    : !wanted || [data.jobs[stay.job][0], nodes[stay.node].name].some((name) => name.toLowerCase().includes(wanted));
  for (const map of maps) map.draw(isLit);
}

function seek(wanted) {
  slider.value = wanted;
  const time = Number(slider.value);
  byId("clock").textContent = isReplay ? clockTime(time) : time === 0 ? "before" : `step ${time} of ${data.end}`;
  for (const moveCursor of view.cursors) moveCursor(time);
  // A replay's stays all end at its end, so that moment would be blank.
  for (const map of maps) map.seek(isReplay ? Math.min(time, data.end - 1e-4) : time);
  drawMaps();
}

function point(map, event) {
  const {node, stay} = event.type === "mouseleave" ? {} : map.find(event.offsetX, event.offsetY);
  const tip = byId("tip");
  tip.hidden = !node;
  if (node) {
    const [name, gpus] = stay ? data.jobs[stay.job] : [];
    tip.textContent = [stay ? `${name} (${counted(gpus, "GPU")})` : "Free",
                       node.rack ? `${node.name} in ${node.rack}` : node.name,
                       USE_NOTES[stay?.use]].filter(Boolean).join("\n");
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
  view.player = view.player ? null : setInterval(advance, isReplay ? 80 : 250);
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
slider.value = isReplay ? data.measuredEnd / 2 : data.end;
slider.oninput = () => seek(slider.value);
byId("search").oninput = drawMaps;
byId("play").onclick = togglePlay;
addEventListener("resize", fitWindow);
matchMedia("(prefers-color-scheme: dark)").onchange = drawMaps;
fitWindow();
