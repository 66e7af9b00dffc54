// The map as a component: scrolling, the pointer and the keyboard.

import {Component, h} from "/lib/preact/preact";
import {themeKey} from "./colours.js";
import {arrange, blocksOf, fitted} from "./map_layout.js";
import {paintMap} from "./map_paint.js";

/** @typedef {import("./map_layout.js").Box} Box */
/** @typedef {{box: Box, cell: number}} Spot */
/**
 * @typedef {object} MapProps
 * @property {import("./model.js").Model} model
 * @property {import("./map_paint.js").Emphasis} emphasis
 * @property {string} emphasisKey It changes whenever the emphasis does.
 * @property {number} zoom Steps beyond the size that fits.
 * @property {(node?: ClusterNode, job?: Job) => void} choose
 */

const MARGIN = 2;
/** @type {Record<string, [number, number] | undefined>} */
const ARROWS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};

/** @param {Spot} spot */
function describe({box: {place: {node, cells, holds}}, cell}) {
  const job = cells[cell];
  return [
    job ? `${job.name}, in the queue ${job.queue}` : "Not in use",
    [node.name, node.rack, node.block].filter(Boolean).join(" · "),
    node.why,
    ...holds.map((hold) => `Held for ${hold.job}`),
  ].filter(Boolean).join("\n");
}

/** @extends {Component<MapProps>} */
export class MapCanvas extends Component {
  /** @param {MapProps} props */
  constructor(props) {
    super(props);
    this.layout = arrange([], 0, 1);
    /** @type {Spot | undefined} */
    this.spot = undefined;
    /** @type {{model?: object, layout?: string, paint?: string, emphasis?: string}} */
    this.drawn = {};
    this.observer = new ResizeObserver(() => this.refresh());
  }

  /** @param {string} name */
  part(name) {
    return /** @type {HTMLElement} */ (this.base.querySelector(name));
  }

  componentDidMount() {
    this.observer.observe(this.base);
    this.refresh();
  }

  componentWillUnmount() {
    this.observer.disconnect();
  }

  /**
   * The elements never change, and Preact must leave the tip's text alone.
   * @param {MapProps} props
   */
  shouldComponentUpdate(props) {
    this.props = props;
    queueMicrotask(() => this.base?.isConnected && this.refresh());
    return false;
  }

  refresh() {
    const {model, zoom, emphasisKey} = this.props;
    const {clientWidth, clientHeight, scrollTop} = this.part(".scroller");
    const layout = [clientWidth, clientHeight, zoom].join();
    const isNew = model !== this.drawn.model || layout !== this.drawn.layout;
    if (isNew) this.layOut(clientWidth - 2 * MARGIN, clientHeight - 2 * MARGIN);
    const paint = [scrollTop, devicePixelRatio, themeKey(), emphasisKey].join();
    if (emphasisKey !== this.drawn.emphasis) this.showEmphasis();
    if (isNew || paint !== this.drawn.paint) this.paint();
    this.drawn = {model, layout, paint, emphasis: emphasisKey};
  }

  /** @type {(width: number, height: number) => void} */
  layOut(width, height) {
    this.layout = fitted(blocksOf(this.props.model.places), width, height, this.props.zoom);
    this.part(".sheet").style.height = `${this.layout.height + 2 * MARGIN}px`;
    const {spot} = this;
    const box = spot && this.layout.boxes.find((one) => one.place.node.name === spot.box.place.node.name);
    this.point(box && {box, cell: Math.min(spot.cell, box.place.cells.length - 1)});
  }

  // The canvas is only as tall as the window, however long the map is.
  paint() {
    const {clientWidth: width, clientHeight, scrollTop} = this.part(".scroller");
    const height = Math.min(clientHeight, this.layout.height + 2 * MARGIN);
    const canvas = /** @type {HTMLCanvasElement} */ (this.part("canvas"));
    const pixels = {width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio)};
    if (canvas.width !== pixels.width || canvas.height !== pixels.height) Object.assign(canvas, pixels);
    Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, width + 1, height + 1);
    pen.translate(MARGIN, MARGIN - Math.round(scrollTop));
    paintMap(pen, this.layout, this.props.emphasis, scrollTop - MARGIN, scrollTop + height);
  }

  /** @param {Box} box */
  isInSight(box) {
    const {scrollTop, clientHeight} = this.part(".scroller");
    return box.y >= scrollTop && box.y + box.height + MARGIN <= scrollTop + clientHeight;
  }

  /** @param {Box} box */
  reveal(box) {
    const scroller = this.part(".scroller");
    if (!this.isInSight(box)) scroller.scrollTop = box.y - scroller.clientHeight / 2;
  }

  showEmphasis() {
    const ringed = this.layout.boxes.filter((box) => this.props.emphasis.ringed.has(box.place.node.name));
    if (ringed.length > 0 && !ringed.some((box) => this.isInSight(box))) this.reveal(ringed[0]);
  }

  /** @param {Spot | undefined} spot */
  point(spot) {
    this.spot = spot;
    const [cursor, tip] = [this.part(".cursor"), this.part(".tip")];
    cursor.hidden = !spot;
    const text = spot ? describe(spot) : "";
    if (tip.textContent !== text) tip.textContent = text;
    if (!spot) return;
    const {x, y, width, height, place} = spot.box;
    const step = width / place.cells.length;
    const left = MARGIN + x + spot.cell * step;
    Object.assign(cursor.style, {left: `${left}px`, top: `${MARGIN + y}px`, width: `${step - 1}px`, height: `${height - 1}px`});
    const {scrollTop, clientWidth, clientHeight} = this.part(".scroller");
    const below = y - scrollTop + height + 12;
    tip.style.left = `${Math.max(Math.min(left + 12, clientWidth - tip.offsetWidth), 0)}px`;
    tip.style.top = `${below + tip.offsetHeight > clientHeight ? y - scrollTop - tip.offsetHeight - 8 : below}px`;
  }

  /** @param {MouseEvent} event */
  pointAt(event) {
    const sheet = this.part(".sheet").getBoundingClientRect();
    const [x, y] = [event.clientX - sheet.left - MARGIN, event.clientY - sheet.top - MARGIN];
    const box = this.layout.boxes.find((one) => y >= one.y && y < one.y + one.height && x >= one.x && x < one.x + one.width);
    this.point(box && {box, cell: Math.floor(((x - box.x) / box.width) * box.place.cells.length)});
  }

  choose() {
    const place = this.spot?.box.place;
    this.props.choose(place?.node, place?.cells[this.spot?.cell ?? 0]);
  }

  /**
   * @param {Spot} spot
   * @param {[number, number]} direction
   * @param {boolean} isLeap To the next rack at once.
   */
  neighbour({box, cell}, [across, down], isLeap) {
    const {columns, boxes} = this.layout;
    const isInside = across !== 0 && !isLeap && cell + across >= 0 && cell + across < box.place.cells.length;
    if (isInside) return {box, cell: cell + across};
    const column = columns[box.column + across];
    const next = down ? boxes[boxes.indexOf(box) + down] : column?.[Math.min(box.row, column.length - 1)];
    if (!next) return {box, cell};
    const last = next.place.cells.length - 1;
    return {box: next, cell: down || isLeap ? Math.min(cell, last) : across > 0 ? 0 : last};
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const direction = ARROWS[event.key];
    const [first] = this.layout.boxes;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (direction && first) {
      const spot = this.spot ? this.neighbour(this.spot, direction, event.shiftKey) : {box: first, cell: 0};
      this.reveal(spot.box);
      this.point(spot);
    } else if (event.key === "Enter" || event.key === " ") {
      this.choose();
    } else if (event.key === "Escape") {
      this.point(undefined);
      this.choose();
    } else {
      return;
    }
    event.preventDefault();
  }

  render() {
    return h("div", {class: "map"},
      h("div", {
        class: "scroller", tabIndex: 0, role: "application",
        "aria-label": "The map of GPUs. The arrow keys move, with Shift by racks. Enter chooses, and Escape clears.",
        onScroll: () => this.refresh(),
        onKeyDown: (/** @type {KeyboardEvent} */ event) => this.press(event),
        onBlur: () => this.point(undefined),
      }, h("div", {
        class: "sheet",
        onMouseMove: (/** @type {MouseEvent} */ event) => this.pointAt(event),
        onMouseLeave: () => this.point(undefined),
        onClick: (/** @type {MouseEvent} */ event) => {
          this.pointAt(event);
          this.choose();
        },
      }, h("canvas"), h("div", {class: "cursor", hidden: true}))),
      h("div", {class: "tip", role: "status"}));
  }
}
