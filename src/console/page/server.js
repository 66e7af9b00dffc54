// Asks the console's server, and keeps the answers fresh.

import {addressOf, redraw} from "./route.js";

const POLL_MS = 1000;
const REST = 3;
const PATIENCE_MS = 15000;

/** @type {{status?: Status, failure?: "gone" | "token"}} */
export const link = {};

// Unlike a cookie, this storage is for one port alone.
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  localStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname + location.search);
}

/**
 * @param {string} address
 * @param {RequestInit} options
 * @returns {Promise<Answer<any> & {code: number}>} The code is 0 if no answer came.
 */
export async function call(address, options = {}) {
  try {
    const headers = {Authorization: `Bearer ${localStorage.getItem("token")}`};
    const response = await fetch(address, {...options, headers});
    const code = response.status;
    return response.ok ? {code, value: await response.json()} : {code, error: await response.text()};
  } catch (error) {
    return {code: 0, error: "The console does not answer."};
  }
}

// The server drops its work on a question when the same asker sends another.
export const newAsker = () => crypto.randomUUID();

// After each answer it rests for longer than that took, so a busy cluster cannot keep a core busy.
class Question {
  constructor() {
    this.asker = newAsker();
    this.address = "";
    /** @type {string | undefined} */
    this.version = undefined;
    /** @type {Answer<any>} */
    this.answer = {};
    /** @type {AbortController | undefined} */
    this.out = undefined;
    this.restsUntil = 0;
  }

  /**
   * @param {string} address
   * @param {boolean} isPatient A new address waits its turn, and the last answer stays in sight.
   */
  async refresh(address, isPatient) {
    const version = link.status?.version;
    const isNew = address !== this.address;
    const isOld = version !== this.version && performance.now() >= this.restsUntil;
    if (isNew && !isPatient) Object.assign(this, {answer: {}, version: undefined});
    if (link.failure || (this.out ? isPatient || !isNew : !isNew && !isOld)) return;
    this.out?.abort();
    const out = new AbortController();
    Object.assign(this, {out, address});
    const start = performance.now();
    const answer = await call(`${address}${address.includes("?") ? "&" : "?"}asker=${this.asker}`, {signal: out.signal});
    if (out !== this.out) return;
    const isLost = [0, 401, 429, 503].includes(answer.code);
    if (!isLost) this.answer = answer;
    this.version = isLost ? undefined : version;
    this.restsUntil = performance.now() + (isLost ? POLL_MS : REST * (performance.now() - start));
    this.out = undefined;
    redraw();
  }
}

/** @type {Map<string, Question>} */
const questions = new Map();

/**
 * What is known so far. A view calls this each time that it is drawn, and is drawn again on news.
 * @template {keyof Answers} Kind
 * @param {Kind} kind
 * @param {Record<string, string>} parameters
 * @returns {Answer<Answers[Kind]>}
 */
export function ask(kind, parameters = {}) {
  const question = questions.get(kind) ?? new Question();
  questions.set(kind, question);
  question.refresh(addressOf(`/api/${kind}`, parameters), kind === "cluster");
  return question.answer;
}

export async function keepInTouch() {
  for (;;) {
    takeToken();
    if (!document.hidden || !link.status) {
      const patience = new AbortController();
      setTimeout(() => patience.abort(), PATIENCE_MS);
      const {code, value} = await call("/api/status", {signal: patience.signal});
      if (link.failure) questions.forEach((question) => (question.version = undefined));
      link.failure = value ? undefined : code === 401 ? "token" : "gone";
      link.status = value ?? link.status;
      redraw();
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
