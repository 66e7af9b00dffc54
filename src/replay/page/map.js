// The map of one run: racks of nodes of GPUs, on a canvas, since there may be 40,000 cells.

const IDLE = 1;
/** @type {Record<number, string | undefined>} */
const USE_NOTES = {1: "Idle: its gang has only half started", 3: "This work is lost to an eviction"};
const MOST_CELLS_ACROSS = 16;
const MOST_NODES_DOWN = 18;

// The golden angle keeps neighbouring jobs apart.
/** @param {number} job */
const jobColour = (job) => `hsl(${(job * 137.508 + 215) % 360},${58 + (job % 3) * 8}%,${50 + (job % 4) * 4}%)`;

// Gives each stay GPUs of its node: those that it is known to have, else the lowest free ones.
/** @type {(run: Run, nodes: MapNode[]) => Stay[]} */
function seatStays(run, nodes) {
  const stays = [];
  for (let i = 0; i < run.stays.length; i += 6) {
    const [from, to, job, node, gpus, use] = run.stays.slice(i, i + 6);
    stays.push({from, to, job, node, gpus, use, cells: run.indexes?.[i / 6] ?? []});
  }
  const guessed = new Set(stays.filter((stay) => stay.cells.length === 0).map((stay) => stay.node));
  const freeAt = nodes.map((node) => new Float64Array(node.gpus));
  for (const stay of stays.sort((a, b) => a.from - b.from)) {
    if (!guessed.has(stay.node)) continue;
    const times = freeAt[stay.node];
    stay.cells = [];
    for (let cell = 0; cell < times.length && stay.cells.length < stay.gpus; ++cell) {
      if (times[cell] > stay.from) continue;
      times[cell] = stay.to;
      stay.cells.push(cell);
    }
  }
  return stays;
}

// The GPU nodes as columns. A long rack takes several.
/** @param {MapNode[]} nodes */
function rackColumns(nodes) {
  const order = new Intl.Collator("en", {numeric: true}).compare;
  const shown = nodes.filter((node) => node.gpus > 0)
    .sort((a, b) => order(a.rack, b.rack) || order(a.name, b.name));
  const hasRacks = shown.some((node) => node.rack);
  const down = hasRacks || shown.length > 256 ? MOST_NODES_DOWN : Math.min(8, Math.ceil(shown.length / 4));
  /** @type {MapNode[][]} */
  const columns = [];
  for (const node of shown) {
    const last = columns.at(-1);
    if (last?.[0].rack === node.rack && last.length < down) last.push(node);
    else columns.push([node]);
  }
  return columns;
}

// Where each node goes, with cells of `size` pixels.
/** @type {(columns: MapNode[][], width: number, size: number) => Layout} */
function layOut(columns, width, size) {
  const gap = Math.max(4, Math.round(size * 0.7));
  const hasLabels = size >= 6 && columns.some((column) => column[0].rack);
  /** @type {Layout} */
  const layout = {size, boxes: [], labels: [], height: 0};
  let [x, y] = [0, 0];
  for (const column of columns) {
    /** @param {MapNode} node */
    const across = (node) => Math.min(node.gpus, MOST_CELLS_ACROSS) * size;
    const columnWidth = Math.max(...column.map(across));
    if (x > 0 && x + columnWidth > width) [x, y] = [0, layout.height + gap];
    const top = y + (hasLabels ? 14 : 0);
    if (hasLabels) layout.labels.push({text: column[0].rack, x, y: y + 10, width: columnWidth});
    column.forEach((node, row) => {
      layout.boxes[node.id] = {node, x, y: top + row * size, cellWidth: across(node) / node.gpus};
    });
    layout.height = Math.max(layout.height, top + column.length * size);
    x += columnWidth + gap;
  }
  return layout;
}

class GpuMap {
  /**
   * @param {Run} run
   * @param {number} index
   * @param {MapNode[]} nodes
   */
  constructor(run, index, nodes) {
    this.run = run;
    this.nodes = nodes;
    this.stays = seatStays(run, nodes);
    this.layout = layOut([], 0, 1);
    /** @type {number[]} */
    this.sizes = [];
    /** @type {Stay[]} */
    this.present = [];
    this.canvas = element("canvas", {role: "img", "aria-label": `The GPUs under ${run.config}`});
    this.caption = element("small");
    this.panel = element("div", {}, element("h3", {}, runLabel(run, index), this.caption), this.canvas);
  }

  /** @param {MapNode[][]} columns */
  resize(columns) {
    const width = this.panel.clientWidth;
    const tallest = this.nodes.length > 256 ? 820 : 240;
    for (let size = 22; size >= 3; --size) {
      this.layout = layOut(columns, width, size);
      if (this.layout.height <= tallest) break;
    }
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = this.layout.height * devicePixelRatio;
    this.canvas.style.width = `${width}px`;
  }

  /** @param {number} time */
  seek(time) {
    this.sizes = this.nodes.map(() => 0);
    const changes = this.run.capacity;
    for (let i = 0; i < changes.length && changes[i] <= time; i += 3) this.sizes[changes[i + 1]] = changes[i + 2];
    this.present = this.stays.filter((stay) => stay.from <= time && time < stay.to);
    /** @param {Stay[]} stays */
    const held = (stays) => stays.reduce((sum, stay) => sum + stay.gpus, 0);
    const idle = held(this.present.filter((stay) => stay.use === IDLE));
    this.caption.textContent = `${amount(held(this.present))} of ${amount(this.sizes.reduce((a, b) => a + b, 0))} in use` +
      (idle > 0 ? `, ${amount(idle)} idle` : "");
  }

  /** @param {(stay: Stay) => boolean} isLit Which stays are not dimmed. */
  draw(isLit) {
    const {size, boxes, labels} = this.layout;
    const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    const theme = getComputedStyle(document.body);
    /** @type {(box: Box, cell: number, part?: number) => void} */
    const paint = (box, cell, part = 1) => pen.fillRect(
      box.x + cell * box.cellWidth, box.y + ((size - 1) * (1 - part)) / 2,
      Math.max(box.cellWidth - (size > 4 ? 1 : 0), 0.5), (size - 1) * part);
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, this.panel.clientWidth, this.layout.height);
    pen.globalAlpha = 1;
    pen.font = `10px ${theme.fontFamily}`;
    pen.fillStyle = theme.getPropertyValue("--soft");
    for (const {text, x, y, width} of labels) {
      const room = Math.floor(width / 5.5);
      pen.fillText(text.length > room ? `…${text.slice(-room)}` : text, x, y, width);
    }
    pen.fillStyle = theme.getPropertyValue("--free");
    boxes.forEach((box, node) => {
      for (let cell = 0; cell < this.sizes[node]; ++cell) paint(box, cell);
    });
    for (const stay of this.present) {
      pen.fillStyle = jobColour(stay.job);
      pen.globalAlpha = isLit(stay) ? 1 : 0.15;
      for (const cell of stay.cells) paint(boxes[stay.node], cell, stay.use === IDLE ? 0.35 : 1);
    }
  }

  // The node under a point of the canvas, and the stay on that GPU if there is one.
  /** @type {(x: number, y: number) => {node?: MapNode, stay?: Stay}} */
  find(x, y) {
    const box = this.layout.boxes.find((one) => one && y >= one.y && y < one.y + this.layout.size &&
                                                x >= one.x && x < one.x + one.cellWidth * one.node.gpus);
    if (!box) return {};
    const cell = Math.floor((x - box.x) / box.cellWidth);
    return {node: box.node, stay: this.present.find((stay) => stay.node === box.node.id && stay.cells.includes(cell))};
  }
}

