// Numbers and times as text.

const NUMBER = new Intl.NumberFormat("en", {maximumFractionDigits: 1});
const CLOCK = new Intl.DateTimeFormat(undefined, {
  month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short",
});

export const inOrder = new Intl.Collator("en", {numeric: true}).compare;

/** @param {number} value */
export const figure = (value) => NUMBER.format(value);

/** @type {(count: number, noun: string) => string} */
export const countOf = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} time */
export const dateOf = (time) => CLOCK.format(time * 1000);

/** @param {number} seconds */
export function spanOf(seconds) {
  const minutes = Math.round(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (seconds < 90) return `${Math.max(Math.round(seconds), 0)} s`;
  if (hours === 0) return `${minutes} min`;
  if (hours < 48) return minutes % 60 ? `${hours} h ${minutes % 60} min` : `${hours} h`;
  return `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/**
 * When a job started, or will.
 * @param {Job} job
 * @param {Forecast | undefined} forecast
 * @param {number} now
 */
export function startOf(job, forecast, now) {
  if (job.state === "Running") return job.started == null ? "–" : `${spanOf(now - job.started)} ago`;
  if (job.state === "Starts") return "now";
  const start = forecast?.starts[job.name];
  if (start === undefined) return "…";
  return start ? `in ${spanOf(start.time - now)}` : "unknown";
}

/** @param {string} text */
export const capital = (text) => text.replace(/^./, (first) => first.toUpperCase());

/** @param {string} message One of the scheduler's, which has a sentence for each cause. */
export const sentencesOf = (message) => message.split(". ").map((one) => one.replace(/\.?$/, "."));
