// The address holds all that a view shows, so that it can be reloaded and bookmarked.

/** @typedef {Record<string, string | undefined>} Parameters */

/** @param {string} name */
export const parameter = (name) => new URLSearchParams(location.search).get(name) ?? "";

/**
 * The time of a recording stays the same from view to view.
 * @param {string} path
 * @param {Parameters} parameters Empty ones are left out.
 */
export function addressOf(path, parameters = {}) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries({at: parameter("at"), ...parameters})) {
    if (value) query.set(name, value);
  }
  return String(query) ? `${path}?${query}` : path;
}

export const redraw = () => dispatchEvent(new Event("redraw"));

/** @param {string} address */
export function go(address) {
  history.pushState(null, "", address);
  redraw();
}

/**
 * Changes the present view, and leaves no entry in the browser's history.
 * @param {Parameters} changes
 */
export function adjust(changes) {
  const present = Object.fromEntries(new URLSearchParams(location.search));
  history.replaceState(null, "", addressOf(location.pathname, {...present, ...changes}));
  redraw();
}
