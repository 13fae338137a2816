// The data, what is selected in it, and helpers. Names only ever reach the page as textContent.
"use strict";

/**
 * What page_data.c writes. The flat arrays of numbers are described there.
 * @typedef {object} PageData
 * @property {string} title
 * @property {number} duration
 * @property {number} skipped What a filter cut off the start.
 * @property {number} doubtfulShare Of a row, from which on its estimates are pointed out.
 * @property {number} fewMilliseconds Less running time than this rests on few samples.
 * @property {number} fewBytes
 * @property {string[][]} shortfalls
 * @property {[string, string, string][]} advice Each row's figure, name and remark.
 * @property {number} pathLength
 * @property {number} explainedPercent
 * @property {Party[]} parties
 * @property {string | null} filter
 * @property {boolean} hasStates
 * @property {string[]} states
 * @property {{kind: string, text: string, threads: number[]}[]} findings
 * @property {[string, string][]} notes
 * @property {number[]} nodes
 * @property {number[]} leaves
 * @property {number[]} rows
 * @property {Process[]} processes
 * @property {ThreadData[]} threads
 * @property {number[]} allocations
 * @property {Counter[]} counters
 * @property {number} countersLeftOut
 * @property {string[]} strings
 */
/**
 * @typedef {{name: string, kind: string, detail: string | null, id: string,
 *            command: string | null, peakMemory: number | null}} Process
 */
/**
 * @typedef {{name: string, tid: number, process: number, isMain: boolean,
 *            samples: number[], legs: number[], markers: number[]}} ThreadData
 */
/** @typedef {{name: string, unit: string, process: number, points: number[]}} Counter */
/** @typedef {{start: number, end: number}} Span Milliseconds since the profile's start. */
/**
 * @typedef {Span & {name: string, details: string, thread: Thread, node: number,
 *                   stackTid: number}} Marker
 */
/**
 * @typedef {{title: string, times: number[], threads: number[],
 *            details: [string, string][]}} Party
 */
/**
 * @typedef {{parent: number, name: string, library: string, color: string,
 *            children: number[]}} CallNode
 */
/** @typedef {{state: number, name: string, tail: string, library: string, apart: string}} Site */
/**
 * @typedef {{node: number, site: Site, state: number, isEstimated: boolean,
 *            isSampled: boolean}} Leaf
 */
/** @typedef {(leaf: Leaf, start: number, end: number) => void} SampleVisitor */

const RUNNING = 0;
const BLOCKED = 1;

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {number[]} flat @param {number} size */
function* records(flat, size) {
  for (let at = 0; at < flat.length; at += size) yield flat.slice(at, at + size);
}

/** @type {PageData} */
const data = JSON.parse(byId("data").textContent ?? "");

/** @type {CallNode[]} */
const nodes = [];
for (const [parent, ...texts] of records(data.nodes, 4)) {
  const [name, library, color] = texts.map((index) => data.strings[index]);
  nodes[parent]?.children.push(nodes.length);
  nodes.push({ parent, name, library, color, children: [] });
}

/** @type {Site[]} What the table has rows for. */
const sites = Array.from(records(data.rows, 5), ([state, ...texts]) => {
  const [name, tail, library, apart] = texts.map((index) => data.strings[index]);
  return { state, name, tail, library, apart };
});

/** @type {Leaf[]} */
const leaves = Array.from(records(data.leaves, 3), ([node, row, marks]) => ({
  node, site: sites[row], state: sites[row].state, isEstimated: marks % 2 > 0, isSampled: marks > 1,
}));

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
    this.leaves = new Uint32Array(count);
    for (let row = 0, microseconds = 0; row < count; row++) {
      this.starts[row] = (microseconds += source.samples[3 * row]) / 1000;
      this.ends[row] = (microseconds += source.samples[3 * row + 1]) / 1000;
      this.leaves[row] = source.samples[3 * row + 2];
    }
    this.start = this.starts[0] ?? 0;
    this.end = this.ends[count - 1] ?? 0;
    /** @type {Span[]} When the critical path is on this thread. */
    this.legs = Array.from(records(source.legs, 2), ([start, end]) => ({ start, end }));
    /** @type {Marker[]} */
    this.markers = [];
    for (const [start, length, name, details, node, stackTid] of records(source.markers, 6)) {
      this.markers.push({
        start, end: start + length, name: data.strings[name], details: data.strings[details],
        thread: this, node, stackTid,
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
   * @param {SampleVisitor} visit
   */
  visitSamples(span, visit) {
    let row = 0;
    for (let high = this.ends.length; row < high;) {
      const middle = (row + high) >> 1;
      if (this.ends[middle] <= span.start) row = middle + 1;
      else high = middle;
    }
    for (; row < this.ends.length && this.starts[row] < span.end; row++) {
      visit(leaves[this.leaves[row]], Math.max(this.starts[row], span.start),
        Math.min(this.ends[row], span.end));
    }
  }

  /** The same for its legs of the path. @param {Span} span @param {SampleVisitor} visit */
  visitPath(span, visit) {
    for (const leg of this.legs) {
      if (overlap(leg, span) > 0) this.visitSamples(common(leg, span), visit);
    }
  }

  /** @param {Span} span */
  stateTimes(span) {
    const times = data.states.map(() => 0);
    this.visitSamples(span, ({ state }, start, end) => (times[state] += end - start));
    return times;
  }
}

const threads = data.threads.map((source) => new Thread(source));

/** @type {Span} */
const WHOLE_TIME = { start: 0, end: Math.max(data.duration, 0.05) };

/** @param {Span} a @param {Span} b @returns {Span} */
function common(a, b) {
  return { start: Math.max(a.start, b.start), end: Math.min(a.end, b.end) };
}

/** Negative if they lie apart. @param {Span} a @param {Span} b */
function overlap(a, b) {
  return Math.min(a.end, b.end) - Math.max(a.start, b.start);
}

/** What the flame graph covers. Whoever changes it calls announce(). */
const selection = {
  /** Those that pass the timeline's filter, and were alive in the range. */
  listed: threads,
  /** @type {Set<Thread>} Empty for all that are listed. */
  chosen: new Set(),
  /** @type {Span | null} */
  range: null,
  isPathOnly: false,
  /** @type {(() => void)[]} */
  listeners: [],
  get span() {
    return this.range ?? { start: 0, end: Infinity };
  },
  get included() {
    return this.chosen.size ? this.listed.filter((thread) => this.chosen.has(thread)) : this.listed;
  },
  announce() {
    hideTooltip();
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

/** A moment, as --from and --to count it. @param {number} time */
function formatMoment(time) {
  return formatTime(time + data.skipped);
}

/** @param {number} bytes */
function formatBytes(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes * 1024 / 999.5, 1)) / 10), 4);
  const amount = bytes / 1024 ** power;
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return `${amount.toFixed(!power || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2)} ${unit}`;
}

/** @param {number[]} times By state. */
function formatStates(times) {
  return times.flatMap((time, state) => (time ? `${formatTime(time)} ${data.states[state]}` : []))
    .join(", ");
}

/** The innermost first. @param {number} node */
function stackOf(node) {
  const names = [];
  for (let at = node; at > 0; at = nodes[at].parent) names.push(nodes[at].name);
  return names;
}

/** @param {number} node */
function formatStack(node) {
  return stackOf(node).slice(0, 5).map((name) => name.slice(0, 80)).join(" ← ");
}

/** @param {Thread[]} some @param {Span} span */
function stateTimesOf(some, span) {
  const each = some.map((thread) => thread.stateTimes(span));
  return data.states.map((_, state) => sum(each.map((times) => times[state])));
}

/**
 * @template Item, Key
 * @param {Item[]} items @param {(item: Item) => Key} keyOf @returns {Item[][]}
 */
function groupBy(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}

/**
 * A copy, with the highest first.
 * @template Item
 * @param {Item[]} items @param {(item: Item) => number} rankOf
 */
function ranked(items, rankOf) {
  return items.map((item) => ({ item, rank: rankOf(item) }))
    .sort((a, b) => b.rank - a.rank).map(({ item }) => item);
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

/** @param {() => void} action @param {(string | Node)[]} children */
function makeButton(action, ...children) {
  const button = element("button", ...children);
  button.addEventListener("click", action);
  return button;
}

/** @param {{clientX: number, clientY: number}} place @param {string[]} lines None hides it. */
function showTooltip({ clientX, clientY }, lines) {
  const tooltip = byId("tooltip");
  tooltip.hidden = lines.length === 0;
  tooltip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", line)));
  tooltip.style.left = tooltip.style.top = "0";
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const top = clientY + 16 + height < innerHeight ? clientY + 16 : clientY - 8 - height;
  tooltip.style.left = `${Math.max(Math.min(clientX + 14, innerWidth - width - 24), 0)}px`;
  tooltip.style.top = `${Math.max(Math.min(top, innerHeight - height), 0)}px`;
}

/** For the keyboard. @param {Element} target @param {string[]} lines */
function showTooltipAt(target, lines) {
  const { left, bottom } = target.getBoundingClientRect();
  showTooltip({ clientX: left, clientY: bottom - 12 }, lines);
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}

/** A finger leaves as it lifts, which is when its tooltip can be read. @param {Element} target */
function hideTooltipOnLeaving(target) {
  target.addEventListener("pointerleave", (event) => {
    if (/** @type {PointerEvent} */ (event).pointerType !== "touch") hideTooltip();
  });
  target.addEventListener("focusout", hideTooltip);
}
