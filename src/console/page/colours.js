// Red and amber are kept for nodes in trouble.

import {inOrder} from "./words.js";

const PALETTE = [
  "#4a80e8", "#1fab8e", "#9a6be0", "#e06bae", "#3fb4dc", "#86b040",
  "#5358b8", "#a9846a", "#2d7d6e", "#b9a4ee", "#a1488d", "#7c93ad",
];

const JOB_COLOURS = Array.from({length: 225}, (_, i) =>
  `hsl(${80 + (i % 25) * 10},${45 + (Math.floor(i / 25) % 3) * 12}%,${44 + Math.floor(i / 75) * 11}%)`);

/** @param {string} name */
function hashOf(name) {
  let hash = 2166136261;
  for (let i = 0; i < name.length; ++i) hash = Math.imul(hash ^ name.charCodeAt(i), 16777619);
  return (hash ^ (hash >>> 15)) >>> 0;
}

/**
 * It depends on the name alone, so it stays while other jobs come and go.
 * @param {string} name
 */
export const jobColour = (name) => JOB_COLOURS[hashOf(name) % JOB_COLOURS.length];

/** @type {Map<string, string>} */
const queueColours = new Map();

/**
 * A queue keeps its first colour for as long as the page is open.
 * @param {string} name
 */
export function queueColour(name) {
  const known = queueColours.get(name);
  if (known) return known;
  const colour = PALETTE[queueColours.size] ?? jobColour(name);
  queueColours.set(name, colour);
  return colour;
}

/**
 * Gives the queues their colours by name, whichever view is opened first.
 * @param {Job[]} jobs
 */
export function colourQueues(jobs) {
  const names = [...new Set(jobs.map((job) => job.queue))].filter(Boolean).sort(inOrder);
  for (const name of names) queueColour(name);
  return names;
}

/** @param {string} name A property of console.css, without its dashes. */
export const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @returns {string} It changes with the theme. */
export const themeKey = () => themed("card");
