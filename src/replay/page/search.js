// The search of `platoon capacity`: waits against size, with a line for each rule of guarantees.

/** @param {Search} search */
const searchRules = (search) => [...new Set(search.tried.map((trial) => trial.guarantees))];
/** @type {Format} */
const waitOrNever = (seconds) => (seconds == null ? "never" : span(seconds));

// Waits span orders of magnitude and can be 0, so their scale is logarithmic above a minute. That of
// sizes is too, since the sizes near the answer lie close together.
/** @type {(holder: HTMLElement, search: Search) => void} */
function drawSearch(holder, search) {
  const [width, height, left, right, roof, floor] = [holder.clientWidth, 280, 56, 24, 14, 244];
  const sizes = [...new Set(search.tried.map((trial) => trial.nodes))].sort((a, b) => a - b);
  const [least, most] = [sizes[0] / 1.05, sizes[sizes.length - 1] * 1.05];
  const longest = Math.max(60, 2 * search.p95Target, ...search.tried.map((trial) => trial.p95 ?? 0));
  const hasEndless = search.tried.some((trial) => trial.p95 == null);
  /** @param {number} nodes */
  const x = (nodes) => left + (Math.log(nodes / least) / Math.log(most / least)) * (width - left - right);
  /** @param {number | null} wait */
  const y = (wait) => wait == null ? roof
    : floor - (Math.log1p(wait / 60) / Math.log1p(longest / 60)) * (floor - roof - (hasEndless ? 24 : 0));
  const chart = shape("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "p95 wait against nodes"});
  /** @type {(wait: number | null, kind: string) => SVGElement} */
  const level = (wait, kind) => shape("line", {class: kind, x1: left, x2: width - right, y1: y(wait), y2: y(wait)});
  /** @type {[number | null, string][]} */
  const ticks = [[0, "0"], [60, "1 min"], [600, "10 min"], [3600, "1 h"], [21600, "6 h"], [86400, "1 d"],
                 [604800, "7 d"], [2592000, "30 d"], [null, "never"]];
  for (const [wait, label] of ticks.filter(([tick]) => (tick == null ? hasEndless : tick <= longest)))
    chart.append(level(wait, "grid"), shape("text", {x: left - 6, y: y(wait) + 4, "text-anchor": "end"}, label));
  /** @type {number[]} */
  const labelled = [];
  for (const nodes of search.answer ? [search.answer.nodes, ...sizes] : sizes) {
    if (labelled.some((other) => Math.abs(x(other) - x(nodes)) < 34)) continue;
    labelled.push(nodes);
    chart.append(shape("text", {x: x(nodes), y: floor + 17, "text-anchor": "middle"}, amount(nodes)));
  }
  chart.append(shape("text", {x: (left + width - right) / 2, y: height - 3, "text-anchor": "middle"}, "Nodes"),
               level(search.p95Target, "cursor"),
               shape("text", {x: width - right, y: y(search.p95Target) - 5, "text-anchor": "end"},
                     `Target: ${span(search.p95Target)}`));
  if (search.answer) {
    const at = x(search.answer.nodes);
    chart.append(shape("line", {class: "cursor", x1: at, x2: at, y1: roof, y2: floor}));
  }
  searchRules(search).forEach((rule, index) => {
    const trials = search.tried.filter((trial) => trial.guarantees === rule);
    const stroke = runColour(index);
    chart.append(shape("polyline", {points: trials.map((trial) => `${x(trial.nodes)},${y(trial.p95)}`).join(" "), stroke}));
    for (const trial of trials) {
      chart.append(shape("circle", {cx: x(trial.nodes), cy: y(trial.p95), r: 3.5, stroke,
                                    style: `fill:${trial.meets ? stroke : "var(--card)"}`},
                         shape("title", {}, `${counted(trial.nodes, "node")}, ${rule}: ${waitOrNever(trial.p95)}`)));
    }
  });
  holder.replaceChildren(chart);
}

/** @param {Search} search */
function showSearch(search) {
  const rules = searchRules(search);
  /** @param {Trial} trial */
  const isAnswer = (trial) => trial.nodes === search.answer?.nodes && trial.guarantees === search.answer.guarantees;
  const rows = search.tried.map((trial) => [
    runLabel({config: trial.guarantees}, rules.indexOf(trial.guarantees)),
    isAnswer(trial) ? element("span", {class: "best"}, "the answer") : trial.result,
    trial.queues[0]?.name ?? "–", amount(trial.nodes), amount(trial.gpus), waitOrNever(trial.p95),
    amount(trial.neverStarted),
  ]);
  const [answer, ...others] = search.findings;
  show("sizes", element("p", {class: search.answer ? "best" : "alert"}, answer), element("p", {}, others.join(" ")),
       element("div", {id: "sizes-chart"}),
       note("The p95 wait of the worst queue, on logarithmic scales. Each dot is a replay, and a filled one meets the target."),
       table(["Guarantees", "Result", "Worst queue", "Nodes", "GPUs", "p95 wait", "Never ran"], rows, ["left", "left", "left"]));
  if (search.answer?.pluginConfig) {
    show("sizes", note("For pluginConfig, in place of any entry Queues:"), element("pre", {}, search.answer.pluginConfig));
  }
  show("sizes", note(`The rest of this page is the replay on ${data.runs[0].config}.`));
}

