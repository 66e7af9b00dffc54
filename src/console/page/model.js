// What the views look up in a cluster, worked out once for each answer.

import {colourQueues} from "./colours.js";

/**
 * @typedef {object} Place A node with what is on it.
 * @property {ClusterNode} node
 * @property {(Job | undefined)[]} cells The job on each GPU.
 * @property {Hold[]} holds
 * @property {number} held GPUs that those keep, whether or not they are free yet.
 */
/** @typedef {ReturnType<typeof buildModel>} Model */

// A node that offers more, as with time slices, has several GPUs in a cell.
const MOST_CELLS = 64;

/** @param {ClusterNode} node */
const usedOn = (node) => node.seats.reduce((sum, seat) => sum + seat[1], 0);

/** @param {ClusterNode} node */
export const isClosed = (node) => ["sick", "maintenance", "cordoned"].includes(node.state);

/**
 * A pod gets the GPUs that it is known to have, else the lowest free ones.
 * @param {ClusterNode} node
 * @param {Job[]} jobs
 */
function cellsOf(node, jobs) {
  const size = Math.max(node.gpus, usedOn(node));
  const scale = Math.min(MOST_CELLS / size, 1);
  /** @type {(Job | undefined)[]} */
  const cells = new Array(Math.min(size, MOST_CELLS)).fill(undefined);
  const missing = node.seats.map(([job, gpus, indexes]) => {
    const known = indexes.filter((index) => index < cells.length && !cells[index]).slice(0, gpus);
    for (const index of known) cells[index] = jobs[job];
    return Math.ceil((gpus - known.length) * scale);
  });
  node.seats.forEach(([job], seat) => {
    for (let i = 0; i < missing[seat] && cells.includes(undefined); ++i) cells[cells.indexOf(undefined)] = jobs[job];
  });
  return cells;
}

/** @param {Cluster} cluster */
function buildModel(cluster) {
  /** @type {Place[]} */
  const places = cluster.nodes.map((node) => ({node, cells: cellsOf(node, cluster.jobs), holds: [], held: 0}));
  for (const hold of cluster.holds) {
    for (const [index, gpus] of hold.seats) {
      places[index].held += gpus;
      if (!places[index].holds.includes(hold)) places[index].holds.push(hold);
    }
  }
  const gpus = {all: 0, used: 0, free: 0, held: 0, closed: 0};
  for (const {node, held} of places) {
    const used = usedOn(node);
    const idle = Math.max(node.gpus - used, 0);
    const kept = isClosed(node) ? idle : Math.min(held, idle);
    gpus.all += used + idle;
    gpus.used += used;
    gpus[isClosed(node) ? "closed" : "held"] += kept;
    gpus.free += idle - kept;
  }
  const queues = new Map(colourQueues(cluster.jobs).map((name) => [name, 0]));
  for (const [job, count] of cluster.nodes.flatMap((node) => node.seats)) {
    const {queue} = cluster.jobs[job];
    queues.set(queue, (queues.get(queue) ?? 0) + count);
  }
  return {
    ...cluster,
    gpus,
    places,
    // Each name with its GPUs in use, the most first.
    queues: [...queues].sort((a, b) => b[1] - a[1]),
    closed: cluster.nodes.filter(isClosed).length,
    busy: cluster.nodes.filter((node) => node.seats.length > 0).length,
    waiting: cluster.jobs.filter((job) => job.state !== "Running"),
    jobNamed: new Map(cluster.jobs.map((job) => [job.name, job])),
    placeNamed: new Map(places.map((place) => [place.node.name, place])),
  };
}

/** @type {WeakMap<Cluster, Model>} */
const models = new WeakMap();

/** @param {Cluster} cluster */
export function modelOf(cluster) {
  const model = models.get(cluster) ?? buildModel(cluster);
  models.set(cluster, model);
  return model;
}
