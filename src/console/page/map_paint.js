// Draws the part of the map that is in sight. There may be 40,000 GPUs, too many for elements.

import {jobColour, queueColour, themed} from "./colours.js";
import {isClosed} from "./model.js";

/** @typedef {import("./map_layout.js").Area} Area */
/** @typedef {import("./map_layout.js").Box} Box */
/** @typedef {import("./map_layout.js").Layout} Layout */
/**
 * @typedef {object} Emphasis What stands out.
 * @property {boolean} byJob
 * @property {((job: Job, node: ClusterNode) => boolean)} [isLit] Without it, nothing is dimmed.
 * @property {Set<string>} ringed Names of nodes.
 * @property {Job} [coming] A job that would start on those.
 */

const DIMMED = 0.16;
const FAINT = 0.45;
/** @type {Record<Trouble, string>} */
const TROUBLE_COLOURS = {sick: "sick", avoided: "sick", maintenance: "works", closing: "works", cordoned: "soft"};

/**
 * Stripes tell a state apart without its colour.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} colour
 * @param {boolean} isCrossed
 */
function stripes(pen, colour, isCrossed) {
  const tile = Object.assign(document.createElement("canvas"), {width: 5, height: 5});
  const dots = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  dots.fillStyle = colour;
  for (let i = 0; i < 5; ++i) dots.fillRect(4 - i, i, 1, 1);
  for (let i = 0; i < 5 && isCrossed; ++i) dots.fillRect(i, i, 1, 1);
  dots.globalAlpha = isCrossed ? 0.3 : 0.08;
  dots.fillRect(0, 0, 5, 5);
  return pen.createPattern(tile, "repeat") ?? colour;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Layout} layout
 * @param {(area: Area) => boolean} isInSight
 */
function paintFrames(pen, {frames, labels}, isInSight) {
  const [font, ground, line, ink, soft] = ["font", "frame", "line", "ink", "soft"].map(themed);
  Object.assign(pen, {strokeStyle: line, lineWidth: 1});
  /** @type {(name: string, x: number, y: number, width: number) => void} */
  const write = (name, x, y, width) => {
    // Names of racks differ at their ends.
    const room = Math.floor(width / 5.5);
    pen.fillText(name.length > room ? `…${name.slice(1 - room)}` : name, x, y, width);
  };
  pen.font = `600 11px ${font}`;
  for (const {name, x, y, width, height} of frames.filter(isInSight)) {
    pen.fillStyle = ground;
    pen.beginPath();
    pen.roundRect(x - 0.5, y - 0.5, width, height, 5);
    pen.fill();
    pen.stroke();
    pen.fillStyle = ink;
    write(name, x + 8, y + 16, width - 16);
  }
  pen.font = `10px ${font}`;
  pen.fillStyle = soft;
  for (const {name, x, y, width} of labels.filter(isInSight)) write(name, x, y + 10, width);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Box} box
 * @param {number} first
 * @param {number} end
 */
function fillCells(pen, {x, y, width, height, place}, first, end) {
  const step = width / place.cells.length;
  // Small cells run together, which is also far quicker to draw.
  const stride = step < 6 ? end - first : 1;
  for (let i = first; i < end; i += stride) pen.fillRect(x + i * step, y, stride * step - 1, height - 1);
}

/**
 * A change of style costs more than a rectangle, so the cells of one style are drawn together.
 * @param {CanvasRenderingContext2D} pen
 * @param {Box[]} boxes
 * @param {Emphasis} emphasis
 */
function paintCells(pen, boxes, {byJob, isLit, ringed, coming}) {
  const colourOf = (/** @type {Job} */ job) => (byJob ? jobColour(job.name) : queueColour(job.queue));
  /** @type {Record<"lit" | "dimmed" | "idle", Map<string, [Box, number, number][]>>} */
  const runs = {lit: new Map(), dimmed: new Map(), idle: new Map()};
  for (const box of boxes) {
    const {node, cells} = box.place;
    let {held} = box.place;
    for (let first = 0, end = 0; first < cells.length; first = end) {
      const job = cells[first];
      const isHeld = !job && !isClosed(node) && held > 0;
      while (end < cells.length && cells[end] === job && (!isHeld || held-- > 0)) ++end;
      const idle = node.state && isClosed(node) ? TROUBLE_COLOURS[node.state] : isHeld ? "held" : "free";
      const style = job ? colourOf(job) : idle;
      const group = !job ? runs.idle : isLit?.(job, node) === false ? runs.dimmed : runs.lit;
      if (!group.has(style)) group.set(style, []);
      group.get(style)?.push([box, first, end]);
    }
  }
  /** @type {(style: string | CanvasPattern, opacity: number, cells: [Box, number, number][]) => void} */
  const fill = (style, opacity, cells) => {
    Object.assign(pen, {fillStyle: style, globalAlpha: opacity});
    for (const run of cells) fillCells(pen, ...run);
  };
  for (const [colour, cells] of runs.lit) fill(colour, 1, cells);
  for (const [colour, cells] of runs.dimmed) fill(colour, DIMMED, cells);
  for (const [name, cells] of runs.idle)
    fill(name === "free" ? themed(name) : stripes(pen, themed(name), name !== "held"), isLit ? FAINT : 1, cells);
  if (!coming || coming.state === "Running") return;
  const awaited = boxes.filter(({place}) => ringed.has(place.node.name) && !place.cells.includes(coming));
  fill(colourOf(coming), FAINT, awaited.map((box) => [box, 0, box.place.cells.length]));
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Layout} layout
 * @param {Emphasis} emphasis
 */
function paintOutlines(pen, {columns, size}, {isLit, ringed}) {
  /** @type {(colour: string, width: number, dashes: number[], has: (place: Box["place"]) => boolean) => void} */
  const outline = (colour, width, dashes, has) => {
    Object.assign(pen, {strokeStyle: themed(colour), lineWidth: width});
    pen.setLineDash(dashes);
    for (const column of columns) {
      // Neighbours share one outline.
      for (let first = 0, end = 0; first < column.length; first = ++end) {
        while (end < column.length && has(column[end].place)) ++end;
        if (end === first) continue;
        const {x, y, width: across, height} = column[first];
        pen.strokeRect(x - 0.5, y - 0.5, across, height * (end - first));
      }
    }
  };
  pen.globalAlpha = isLit ? FAINT : 1;
  outline("held", 1, [], (place) => place.holds.length > 0);
  for (const [state, colour] of Object.entries(TROUBLE_COLOURS)) {
    const dashes = ["avoided", "closing"].includes(state) ? [4, 2] : [];
    outline(colour, size >= 8 ? 2 : 1, dashes, (place) => place.node.state === state);
  }
  pen.globalAlpha = 1;
  outline("ink", 2, [], (place) => ringed.has(place.node.name));
}

/** @type {(pen: CanvasRenderingContext2D, layout: Layout, emphasis: Emphasis, top: number, bottom: number) => void} */
export function paintMap(pen, layout, emphasis, top, bottom) {
  const isInSight = (/** @type {Area} */ area) => area.y < bottom && area.y + area.height > top;
  paintFrames(pen, layout, isInSight);
  paintCells(pen, layout.boxes.filter(isInSight), emphasis);
  const columns = layout.columns.filter((column) => column.some(isInSight));
  paintOutlines(pen, {...layout, columns}, emphasis);
}
