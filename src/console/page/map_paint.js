// Draws the part of the map that is in sight. There may be 40,000 GPUs, too many for elements.

import {jobColour, queueColour, themed} from "./colours.js";
import {isClosed} from "./model.js";

/** @typedef {import("./map_layout.js").Area} Area */
/** @typedef {import("./map_layout.js").Box} Box */
/**
 * @typedef {object} Emphasis What stands out. With none, nothing is dimmed.
 * @property {boolean} byJob
 * @property {((job: Job, node: ClusterNode) => boolean)} [isLit]
 * @property {Set<string>} ringed Names of nodes.
 */

const DIMMED = 0.16;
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
 * @param {import("./map_layout.js").Layout} layout
 * @param {(area: Area) => boolean} isInSight
 */
function paintFrames(pen, {frames, labels}, isInSight) {
  const [font, ground, ink, soft] = ["font", "frame", "ink", "soft"].map(themed);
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
    pen.roundRect(x, y, width, height, 6);
    pen.fill();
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
 * @param {CanvasRenderingContext2D} pen
 * @param {import("./map_layout.js").Layout} layout
 * @param {Emphasis} emphasis
 * @param {number} top
 * @param {number} bottom
 */
export function paintMap(pen, layout, {byJob, isLit, ringed}, top, bottom) {
  const isInSight = (/** @type {Area} */ area) => area.y < bottom && area.y + area.height > top;
  const boxes = layout.boxes.filter(isInSight);
  paintFrames(pen, layout, isInSight);

  // A change of style costs more than a rectangle, so the runs of one style are drawn together.
  /** @type {Map<string, [Box, number, number][]>} */
  const runs = new Map();
  /** @type {(style: string, box: Box, first: number, end: number) => void} */
  const add = (style, box, first, end) => {
    if (!runs.get(style)?.push([box, first, end])) runs.set(style, [[box, first, end]]);
  };
  for (const box of boxes) {
    const {node, cells} = box.place;
    let {held} = box.place;
    for (let first = 0, end = 0; first < cells.length; first = end) {
      const job = cells[first];
      const isHeld = !job && !isClosed(node) && held > 0;
      while (end < cells.length && cells[end] === job && (!isHeld || held-- > 0)) ++end;
      const idle = node.state && isClosed(node) ? TROUBLE_COLOURS[node.state] : isHeld ? "held" : "free";
      if (!job) add(idle, box, first, end);
      else add(`${isLit?.(job, node) === false ? "-" : "+"}${byJob ? jobColour(job.name) : queueColour(job.queue)}`, box, first, end);
    }
  }
  for (const [style, cells] of runs) {
    pen.globalAlpha = style[0] === "-" ? DIMMED : 1;
    if ("+-".includes(style[0])) pen.fillStyle = style.slice(1);
    else pen.fillStyle = style === "free" ? themed(style) : stripes(pen, themed(style), style !== "held");
    for (const run of cells) fillCells(pen, ...run);
  }

  pen.globalAlpha = 1;
  /** @type {(colour: string, width: number, dashes: number[], has: (place: Box["place"]) => boolean) => void} */
  const outline = (colour, width, dashes, has) => {
    Object.assign(pen, {strokeStyle: themed(colour), lineWidth: width});
    pen.setLineDash(dashes);
    for (const column of layout.columns) {
      // Neighbours share one outline.
      for (let first = 0, end = 0; first < column.length; first = ++end) {
        while (end < column.length && has(column[end].place)) ++end;
        const {x, y, width: across, height} = column[first];
        if (end > first) pen.strokeRect(x - 0.5, y - 0.5, across, height * (end - first));
      }
    }
  };
  const thick = layout.size >= 8 ? 2 : 1;
  outline("held", 1, [], (place) => place.holds.length > 0);
  for (const [state, colour] of Object.entries(TROUBLE_COLOURS))
    outline(colour, thick, ["avoided", "closing"].includes(state) ? [4, 2] : [], (place) => place.node.state === state);
  outline("ink", 2, [], (place) => ringed.has(place.node.name));
}
