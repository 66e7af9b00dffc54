// Lines over time, one for each run.

// The least of 1, 2 and 5 times a power of ten that is at least `value`.
/** @param {number} value */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/** @type {(end: number) => [number, string][]} */
function timeTicks(end) {
  /** @type {[number, string][]} */
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [unit, name] = units.find(([size]) => end >= 4 * size) ?? [1, "s"];
  const step = Math.max(roundUp(end / unit / 8), 1);
  return Array.from({length: Math.floor(end / unit / step) + 1},
                    (_, i) => [i * step * unit, `${i * step} ${name}`]);
}

/**
 * A click on the chart calls `seek`.
 * @param {HTMLElement} holder
 * @param {Report} data
 * @param {{title: string, series: number[][], top: number, format: (value: number) => string}} lines
 * @param {(time: number) => void} seek
 * @returns {(time: number) => void} It moves the chart's cursor.
 */
function drawChart(holder, data, {title, series, top, format}, seek) {
  const [width, height, left, right, roof, floor] = [holder.clientWidth, 138, 46, 14, 8, 118];
  /** @param {number} time */
  const x = (time) => left + (time / data.end) * (width - left - right);
  /** @param {number} value */
  const y = (value) => floor - (value / top) * (floor - roof);
  const chart = shape("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title});
  chart.append(shape("rect", {class: "after", x: x(data.measuredEnd), y: roof, height: floor - roof,
                              width: x(data.end) - x(data.measuredEnd)}));
  for (const value of [0, top / 2, top]) {
    chart.append(shape("line", {class: "grid", x1: left, x2: x(data.end), y1: y(value), y2: y(value)}),
                 shape("text", {x: left - 6, y: y(value) + 4, "text-anchor": "end"}, format(value)));
  }
  for (const [time, label] of timeTicks(data.end))
    chart.append(shape("text", {x: x(time), y: height - 5, "text-anchor": "middle"}, label));
  // The first run goes on top.
  for (const [index, values] of [...series.entries()].reverse()) {
    const points = values.map((value, i) => `${x(((i + 0.5) / values.length) * data.end)},${y(value)}`);
    chart.append(shape("polyline", {points: points.join(" "), stroke: runColour(index)}));
  }
  const cursor = chart.appendChild(shape("line", {class: "cursor", y1: roof, y2: floor}));
  chart.onclick = (event) => seek(((event.offsetX - left) / (width - left - right)) * data.end);
  holder.append(element("h3", {}, title), chart);
  return (time) => filled(cursor, {x1: x(time), x2: x(time)}, []);
}

/** @type {(holder: HTMLElement, data: Report, seek: (time: number) => void) => ((time: number) => void)[]} */
function drawCharts(holder, data, seek) {
  const timelines = data.runs.map((run) => run.timeline);
  const waiting = timelines.map((timeline) => timeline.waiting);
  const busy = timelines.map(({allocated, total}) =>
    allocated.map((gpus, i) => Math.min(gpus / total[i] || 0, 1)));
  holder.replaceChildren();
  return [
    {title: "Utilization", series: busy, top: 1, format: (/** @type {number} */ share) => `${100 * share}%`},
    {title: "Backlog, in GPUs", series: waiting, top: 2 * roundUp(Math.max(2, ...waiting.flat()) / 2), format: amount},
  ].map((chart) => drawChart(holder, data, chart, seek));
}

