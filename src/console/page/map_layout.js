// Where things go on the map: a block is a frame, a rack a column in it, and a node a row of GPUs.

import {inOrder} from "./words.js";

/** @typedef {import("./model.js").Place} Place */
/** @typedef {{x: number, y: number, width: number, height: number}} Area */
/** @typedef {Area & {place: Place, column: number, row: number}} Box */
/** @typedef {{name: string, columns: Place[][]}} Block */
/** @typedef {ReturnType<typeof arrange>} Layout */

const SIZES = [3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16, 18, 20, 24, 28];
const MOST_ACROSS = 16;
const MOST_DOWN = 18;

/**
 * The nodes that have GPUs. A long rack takes several columns.
 * @param {Place[]} places
 */
export function blocksOf(places) {
  const shown = places.filter((place) => place.cells.length > 0).sort(({node: a}, {node: b}) =>
    (a.block === b.block ? 0 : inOrder(a.block, b.block)) || (a.rack === b.rack ? 0 : inOrder(a.rack, b.rack)) ||
    inOrder(a.name, b.name));
  /** @type {Block[]} */
  const blocks = [];
  for (const place of shown) {
    const {block: name, rack} = place.node;
    if (blocks.at(-1)?.name !== name) blocks.push({name, columns: []});
    const {columns} = blocks[blocks.length - 1];
    const last = columns.at(-1);
    const room = rack || shown.length > 256 ? MOST_DOWN : 8;
    if (last && last[0].node.rack === rack && last.length < room) last.push(place);
    else columns.push([place]);
  }
  return blocks;
}

/**
 * @param {Block[]} blocks
 * @param {number} width
 * @param {number} size The width of a GPU's cell, in pixels.
 * @param {number} tall Its height.
 */
export function arrange(blocks, width, size, tall = size) {
  const gap = Math.max(3, Math.round(size * 0.75));
  const padding = Math.min(gap, 12);
  const apart = Math.max(padding, 6);
  /** @type {(Area & {name: string})[]} */
  const frames = [];
  /** @type {(Area & {name: string})[]} */
  const labels = [];
  /** @type {Box[][]} */
  const columns = [];
  const widthOf = (/** @type {Place} */ place) => Math.min(place.cells.length, MOST_ACROSS) * size;
  let [left, top, height] = [0, 0, 0];
  for (const block of blocks) {
    const step = gap + block.columns.flat().reduce((most, place) => Math.max(most, widthOf(place)), 0);
    const roof = size >= 6 && block.columns.some((column) => column[0].node.rack) ? 15 : 0;
    const rowHeight = roof + gap + tall * block.columns.reduce((most, column) => Math.max(most, column.length), 0);
    const rows = Math.ceil(block.columns.length / Math.max(Math.floor((width - 2 * padding + gap) / step), 1));
    const across = Math.ceil(block.columns.length / rows);
    const head = block.name && size >= 4 ? 17 : 0;
    const outer = {width: across * step - gap + 2 * padding, height: head + rows * rowHeight - gap + 2 * padding};
    if (left > 0 && left + outer.width > width) [left, top] = [0, height + apart];
    frames.push({name: head ? block.name : "", x: left, y: top, ...outer});
    for (const [i, column] of block.columns.entries()) {
      const x = left + padding + (i % across) * step;
      const y = top + padding + head + Math.floor(i / across) * rowHeight;
      if (roof) labels.push({name: column[0].node.rack, x, y, width: step - gap, height: roof});
      columns.push(column.map((place, row) =>
        ({place, column: columns.length, row, x, y: y + roof + row * tall, width: widthOf(place), height: tall})));
    }
    left += outer.width + apart;
    height = Math.max(height, top + outer.height);
  }
  return {size, height, frames, labels, columns, boxes: columns.flat()};
}

/**
 * The largest layout that is all in sight, or else the smallest, with `zoom` steps on top.
 * @type {(blocks: Block[], width: number, height: number, zoom: number) => Layout}
 */
export function fitted(blocks, width, height, zoom) {
  /** @type {(size: number, tall?: number) => boolean} */
  const fits = (size, tall) => arrange(blocks, width, size, tall).height <= height;
  let index = 0;
  while (index + 1 < SIZES.length && fits(SIZES[index + 1])) ++index;
  let tall = SIZES[index];
  while (tall + 1 <= Math.min(1.6 * SIZES[index], SIZES[SIZES.length - 1]) && fits(SIZES[index], tall + 1)) ++tall;
  const size = SIZES[Math.min(index + 2 * zoom, SIZES.length - 1)];
  return arrange(blocks, width, size, Math.max(size, tall));
}
