// The tables. Those by size and by queue have a line for each run, with a bar.

const MOST_LISTED = 200;

// `classes` has one entry for each of the first columns.
/** @type {(heads: Child[], rows: Child[][], classes: string[]) => HTMLElement} */
function table(heads, rows, classes) {
  /** @type {(tag: "th" | "td", cells: Child[]) => HTMLElement} */
  const line = (tag, cells) =>
    element("tr", {class: tag === "td" && cells[0] === "" ? "same" : ""},
            ...cells.map((cell, i) => element(tag, {class: classes[i] ?? ""}, cell)));
  return element("table", {}, line("th", heads), ...rows.map((cells) => line("td", cells)));
}

/** @type {Measure[]} */
const USAGE_MEASURES = [
  ["Utilization", (run) => run.utilization, percent, Math.max],
  ["Utilization less what was lost", (run) => run.usefulUtilization, percent, Math.max],
  ["Fragmentation", (run) => run.fragmentation, percent, Math.min],
];
/** @type {Measure[]} */
const SIMULATE_MEASURES = [
  ["GPUs allocated", (run) => run.gpusAllocated, amount],
  ...USAGE_MEASURES.map(([name, valueOf, format]) => /** @type {Measure} */ ([name, valueOf, format])),
  ["Free nodes", (run) => run.freeNodes, amount],
];
/** @type {Measure[]} */
const REPLAY_MEASURES = [
  ...USAGE_MEASURES,
  ["Median wait", (run) => run.waits.all.median, span, Math.min],
  ["p95 wait", (run) => run.waits.all.p95, span, Math.min],
  ["p95 wait above 8 GPUs", (run) => run.waits.above8Gpus.p95, span, Math.min],
  ["GPU-hours half started", (run) => run.gpuHoursLost.halfStartedGangs, amount, Math.min],
  ["GPU-hours preempted", (run) => run.gpuHoursLost.preemption, amount, Math.min],
  ["GPU-hours lost to faults", (run) => run.gpuHoursLost.faults, amount, Math.min],
  ["GPU-hours lost to moves", (run) => run.gpuHoursLost.moves, amount, Math.min],
  ["Moves", (run) => run.moves, amount],
  ["Hours of large jobs beside free GPUs", (run) => run.largeJobHoursBesideFreeGpus, amount, Math.min],
  ["Interruptions", (run) => run.interruptions, amount, Math.min],
  ["Goodput", (run) => run.goodput, percent, Math.max],
  ["Gangs in the fewest racks", (run) => run.locality.inFewestRacks, percent, Math.max],
  ["Jobs left waiting", (run) => run.leftWaiting, amount, Math.min],
];
/** @type {Record<string, string | undefined>} */
const ENDINGS = {
  deadlock: "ends in a deadlock of half-started gangs",
  livelock: "was stopped: evictions went on while no job finished",
};

/** @type {(columns: Run[], measures: Measure[]) => void} */
function showSummary(columns, measures) {
  const rows = measures.flatMap(([name, valueOf, format, pick]) => {
    const known = columns.map(valueOf).filter((value) => value != null);
    if (known.length === 0) return [];
    const best = pick && new Set(known.map(format)).size > 1 ? format(pick(...known)) : null;
    const texts = columns.map((column) => format(valueOf(column)));
    return [[name, ...texts.map((text) => element("span", {class: text === best ? "best" : ""}, text))]];
  });
  show("summary", table(["", ...columns.map(runLabel)], rows, ["left"]));
  for (const run of columns.filter((column) => ENDINGS[column.ending]))
    show("summary", element("p", {class: "alert"}, `${run.config} ${ENDINGS[run.ending]}.`));
}

/**
 * @param {number} index
 * @param {number[][]} layers Each is a length from 0 to 1 and an opacity.
 * @param {number} [mark]
 */
function bars(index, layers, mark) {
  /** @param {number[]} layer */
  const bar = ([length, opacity]) =>
    element("i", {style: `width:${100 * length || 0}%;opacity:${opacity};background:${runColour(index)}`});
  const marks = mark == null ? [] : [element("b", {style: `left:${100 * mark || 0}%`})];
  return element("div", {class: "bars"}, ...layers.map(bar), ...marks);
}

const WAIT_HEADS = ["Jobs", "Never ran", "Median wait", "p95", "Max"];
/** @param {Waits} waits */
const waitCells = (waits) =>
  [amount(waits.jobs), amount(waits.neverStarted), span(waits.median), span(waits.p95), span(waits.max)];

/** @param {Run[]} runs */
function showWaits(runs) {
  /** @param {Run} run */
  const sizesOf = ({waits}) =>
    [...waits.bySize, {gpus: "above 8", ...waits.above8Gpus}, {gpus: "all", ...waits.all}]
      .filter((size) => size.jobs > 0);
  const longest = Math.max(...runs.map((run) => run.waits.all.max));
  const rows = sizesOf(runs[0]).flatMap((_, size) => runs.map((run, i) => {
    const waits = sizesOf(run)[size];
    const layers = [[waits.max / longest, 0.18], [waits.p95 / longest, 0.4], [waits.median / longest, 1]];
    return [i === 0 ? waits.gpus : "", runLabel(run, i), bars(i, layers), ...waitCells(waits)];
  }));
  if (rows.length === 0) return;
  show("waits", table(["GPUs", "Config", "", ...WAIT_HEADS], rows, ["left", "left"]),
       note("From dark to light, the bars are the median, p95 and maximum."));
}

/** @param {Run[]} runs */
function showQueues(runs) {
  const lines = runs.flatMap((run, i) => run.queues.map((queue) => ({run, i, queue})));
  if (lines.every(({queue}) => queue.name === "default")) return;
  lines.sort((a, b) => a.queue.name.localeCompare(b.queue.name, "en"));
  const most = lines.reduce((max, {queue}) => Math.max(max, queue.gpuHours, queue.shareGpuHours), 0);
  const rows = lines.map(({run, i, queue}, at) => [
    lines[at - 1]?.queue.name === queue.name ? "" : queue.name,
    runLabel(run, i),
    bars(i, [[queue.gpuHours / most, 1]], queue.shareGpuHours && queue.shareGpuHours / most),
    ...[queue.gpuHours, queue.shareGpuHours, queue.owedGpuHours].map(amount),
    ...waitCells(queue.waits),
  ]);
  show("queues",
       table(["Queue", "Config", "", "GPU-hours", "Share", "Owed", ...WAIT_HEADS], rows, ["left", "left"]),
       note("The bar is a queue's GPU-hours and the tick its share. It is owed its share while it asks for as much."));
}

/**
 * @param {string} id
 * @param {string[]} heads
 * @param {Child[][]} rows
 * @param {Child | false} [title]
 */
function showList(id, heads, rows, title) {
  if (rows.length === 0) return;
  if (title) show(id, element("h3", {}, title));
  show(id, table(heads, rows.slice(0, MOST_LISTED), heads.map(() => "left prose")));
  if (rows.length > MOST_LISTED) show(id, note(`And ${amount(rows.length - MOST_LISTED)} more.`));
}

