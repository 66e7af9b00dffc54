// GPU-hours by day, stacked by queue.

import {Component, h} from "/lib/preact/preact";
import {queueColour, themeKey, themed} from "./colours.js";
import {countOf, figure, inOrder} from "./words.js";

const DAY_MS = 86400000;

/**
 * The days without any use are there too.
 * @param {DayOfUse[]} usage In the order of the days.
 */
function chartData(usage) {
  /** @type {string[]} */
  const labels = [];
  for (let day = Date.parse(usage[0].day); day <= Date.parse(usage[usage.length - 1].day); day += DAY_MS)
    labels.push(new Date(day).toISOString().slice(0, 10));
  const hours = new Map(usage.map((row) => [row.day + row.queue, row.gpuHours]));
  const datasets = [...new Set(usage.map((row) => row.queue))].sort(inOrder).map((queue) => ({
    label: queue, data: labels.map((day) => hours.get(day + queue) ?? 0), backgroundColor: queueColour(queue), maxBarThickness: 64,
  }));
  return {labels, datasets};
}

/** @extends {Component<{usage: DayOfUse[]}>} */
export class UsageChart extends Component {
  /** @param {{usage: DayOfUse[]}} props */
  constructor(props) {
    super(props);
    /** @type {Chart | undefined} */
    this.chart = undefined;
    this.drawn = {usage: props.usage, theme: ""};
  }

  componentDidMount() {
    this.componentDidUpdate();
  }

  componentDidUpdate() {
    const [{usage}, theme] = [this.props, themeKey()];
    if (this.chart && theme === this.drawn.theme) {
      if (usage === this.drawn.usage) return;
      this.chart.data = chartData(usage);
      this.chart.update();
    } else {
      this.chart?.destroy();
      Object.assign(Chart.defaults, {color: themed("soft"), borderColor: themed("line")});
      Chart.defaults.font.family = themed("font");
      this.chart = new Chart(/** @type {HTMLCanvasElement} */ (this.base.firstChild), {
        type: "bar", data: chartData(usage),
        options: {
          animation: false, maintainAspectRatio: false, interaction: {mode: "index", intersect: false},
          scales: {x: {stacked: true, grid: {display: false}, ticks: {maxRotation: 0, autoSkipPadding: 24}}, y: {stacked: true}},
          plugins: {legend: {position: "bottom", labels: {boxWidth: 10, boxHeight: 10}}},
        },
      });
    }
    this.drawn = {usage, theme};
  }

  componentWillUnmount() {
    this.chart?.destroy();
  }

  render() {
    const {usage} = this.props;
    const hours = usage.reduce((sum, row) => sum + row.gpuHours, 0);
    const label = `${figure(hours)} GPU-hours on ${countOf(new Set(usage.map((row) => row.day)).size, "day")}`;
    return h("div", {class: "chart"}, h("canvas", {role: "img", "aria-label": label}));
  }
}
