// The data, what is selected in it, and helpers. Names only ever reach the page as textContent.
"use strict";

/**
 * What page_data.c writes. The flat arrays of numbers are described there.
 * @typedef {object} PageData
 * @property {string} title
 * @property {number} duration
 * @property {boolean} hasStates
 * @property {string[]} states
 * @property {{kind: string, text: string, pid: number, tid: number}[]} findings
 * @property {[string, string][]} notes
 * @property {number[]} nodes
 * @property {Process[]} processes
 * @property {ThreadData[]} threads
 * @property {string[]} strings
 */
/** @typedef {{name: string, id: string, pid: number, command: string | null}} Process */
/**
 * @typedef {{name: string, tid: number, process: number, isMain: boolean,
 *            samples: number[], markers: number[]}} ThreadData
 */
/** @typedef {{start: number, end: number}} Span Milliseconds since the profile's start. */
/** @typedef {Span & {name: string, details: string}} Marker */
/**
 * @typedef {{parent: number, state: number, name: string, library: string, color: string,
 *            children: number[]}} CallNode
 */

const RUNNING = 0;
const BLOCKED = 1;

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {PageData} */
const data = JSON.parse(byId("data").textContent ?? "");

/** @type {CallNode[]} */
const nodes = [];
for (let at = 0; at < data.nodes.length; at += 5) {
  const [parent, state, ...texts] = data.nodes.slice(at, at + 5);
  const [name, library, color] = texts.map((index) => data.strings[index]);
  nodes[parent]?.children.push(nodes.length);
  nodes.push({ parent, state, name, library, color, children: [] });
}

class Thread {
  /** @param {ThreadData} source */
  constructor(source) {
    this.name = source.name;
    this.tid = source.tid;
    this.isMain = source.isMain;
    this.process = data.processes[source.process];
    const count = source.samples.length / 3;
    this.starts = new Float64Array(count);
    this.ends = new Float64Array(count);
    this.nodes = new Uint32Array(count);
    this.stateTimes = data.states.map(() => 0);
    for (let row = 0, microseconds = 0; row < count; row++) {
      this.starts[row] = (microseconds += source.samples[3 * row]) / 1000;
      this.ends[row] = (microseconds += source.samples[3 * row + 1]) / 1000;
      this.nodes[row] = source.samples[3 * row + 2];
      this.stateTimes[nodes[this.nodes[row]].state] += this.ends[row] - this.starts[row];
    }
    /** @type {Marker[]} */
    this.markers = [];
    for (let at = 0; at < source.markers.length; at += 4) {
      const [start, length, name, details] = source.markers.slice(at, at + 4);
      this.markers.push({
        start, end: start + length, name: data.strings[name], details: data.strings[details],
      });
    }
  }

  /** A main thread stands for its process. */
  get label() {
    return this.isMain ? this.process.name : this.name;
  }

  /**
   * Calls `visit` with the part of each sample that lies in `span`.
   * @param {Span} span
   * @param {(node: number, start: number, end: number) => void} visit
   */
  visitSamples(span, visit) {
    let row = 0;
    for (let high = this.ends.length; row < high;) {
      const middle = (row + high) >> 1;
      if (this.ends[middle] <= span.start) row = middle + 1;
      else high = middle;
    }
    for (; row < this.ends.length && this.starts[row] < span.end; row++) {
      visit(this.nodes[row], Math.max(this.starts[row], span.start),
        Math.min(this.ends[row], span.end));
    }
  }
}

const threads = data.threads.map((source) => new Thread(source));

/** What the flame graph covers. Whoever changes it calls announce(). */
const selection = {
  /** Those that pass the timeline's filter. */
  listed: threads,
  /** @type {Set<Thread>} Empty for all that are listed. */
  chosen: new Set(),
  /** @type {Span | null} */
  range: null,
  /** @type {(() => void)[]} */
  listeners: [],
  announce() {
    for (const listener of this.listeners) listener();
  },
};

/** @param {number} milliseconds */
function formatTime(milliseconds) {
  if (milliseconds === 0) return "0 ms";
  if (milliseconds < 0.9995) return `${(milliseconds * 1000).toFixed(0)} µs`;
  if (milliseconds < 999.5) return `${milliseconds.toFixed(milliseconds < 99.95 ? 1 : 0)} ms`;
  return `${(milliseconds / 1000).toFixed(milliseconds < 99995 ? 2 : 0)} s`;
}

/** @param {number} part @param {number} whole */
function formatShare(part, whole) {
  return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/** @param {string} tag @param {(string | Node)[]} children Strings become text nodes. */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** @param {MouseEvent} event @param {string[]} lines None hides it. */
function showTooltip(event, lines) {
  const tooltip = byId("tooltip");
  tooltip.hidden = lines.length === 0;
  tooltip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", line)));
  tooltip.style.left = tooltip.style.top = "0";
  const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 24);
  const fitsBelow = event.clientY + 16 + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${Math.max(left, 0)}px`;
  tooltip.style.top = `${event.clientY + (fitsBelow ? 16 : -8 - tooltip.offsetHeight)}px`;
}
