// Fills in the parts of the page that only show, and starts those that respond.

const PATH_PARTIES = 4;
const LEAST_PARTY_SHARE = 0.02;

/** @param {number} count @param {string} one @param {string} many */
function countText(count, one, many) {
  return [count.toLocaleString("en"), count === 1 ? one : many];
}

function showOverview() {
  const { listed, span } = selection;
  const times = stateTimesOf(listed, span);
  const lives = livesOf(listed);
  const peak = lives.reduce((most, { process }) => Math.max(most, process.peakMemory ?? 0), 0);
  const figures = [
    [formatTime(Math.min(span.end, data.duration) - span.start), "wall"],
    ...(data.hasStates ? [[formatTime(times[RUNNING]), "CPU"]] : []),
    countText(lives.length, "process", "processes"),
    countText(listed.length, "thread", "threads"),
    ...(peak ? [[formatBytes(peak), "at the largest one's peak"]] : []),
  ];
  byId("figures").replaceChildren(
    ...figures.map(([figure, label]) => element("span", element("b", figure), ` ${label}`)));
  byId("legend").replaceChildren(...times.flatMap((time, state) => {
    const dot = element("i");
    dot.style.background = `var(--state-${state})`;
    if (!time) return [];
    return element("span", dot, element("b", formatTime(time)), ` ${data.states[state]}`);
  }));
}

function showFixedText() {
  byId("title").textContent = byId("title").title = data.title;
  byId("filtered").hidden = !data.filter;
  byId("filtered").textContent = data.filter;
  if (data.countersLeftOut) data.notes.push(["Counters left out", String(data.countersLeftOut)]);
  for (const [label, value] of data.notes) {
    byId("notes").append(element("span", `${label}: `, element("b", value)));
  }
}

/** @param {Thread[]} some @param {Span} span */
function pathTime(some, span) {
  return sum(some.flatMap(({ legs }) => legs.map((leg) => Math.max(overlap(leg, span), 0))));
}

/** The innermost call that is not the system's, if there is one. @param {number} leaf */
function callerOf(leaf) {
  for (let at = codeOf(leaf); at > 0; at = nodes[at].parent) {
    const node = nodes[at];
    if (!isPseudoLeaf(node) && !/^(kernel$|libc\.so)/.test(node.library)) return node;
  }
  return nodes[codeOf(leaf)];
}

/** Its longest commands, or else the functions that had its time. @param {Thread[]} party */
function partyDetails(party) {
  /** @type {Map<string, number>} */
  const times = new Map();
  const hasCommands = new Set(party.map((thread) => thread.process.detail)).size > 1;
  for (const thread of party) {
    thread.visitPath(WHOLE_TIME, (leaf, start, end) => {
      const name = hasCommands ? thread.process.detail ?? "" : callerOf(leaf).name;
      times.set(name, (times.get(name) ?? 0) + end - start);
    });
  }
  const least = hasCommands ? 0 : LEAST_PARTY_SHARE * sum([...times.values()]);
  return ranked([...times], ([, time]) => time).filter(([, time]) => time >= least).slice(0, 3)
    .map(([name, time]) => `${name.slice(0, 60)} ${formatTime(time)}`).join(", ");
}

/** @param {Thread[]} party @param {number} length Of the whole path. @param {Timeline} timeline */
function makePartyRow(party, length, timeline) {
  const [first] = party;
  const bar = element("i");
  const times = data.states.map(() => 0);
  for (const thread of party) {
    thread.visitPath(WHOLE_TIME, (node, start, end) => (times[nodes[node].state] += end - start));
  }
  times.forEach((time, state) => {
    if (!time) return;
    const { style } = bar.appendChild(element("i"));
    Object.assign(style, { width: formatShare(time, length), background: `var(--state-${state})` });
  });
  const name = party.length === 1 ? first.label
    : `${first.isMain ? first.process.kind : first.name.replace(/\d+$/, "*")} × ${party.length}`;
  const row = makeButton(() => {
    timeline.reset(party);
    togglePath();
  }, element("b", formatTime(sum(times))), bar, element("span", name),
  element("small", partyDetails(party)));
  row.className = "party";
  row.title = formatStates(times);
  return row;
}

/** @param {Timeline} timeline */
function showPath(timeline) {
  const onPath = threads.filter((thread) => thread.legs.length);
  const length = pathTime(onPath, WHOLE_TIME);
  byId("path").hidden = byId("path-only").hidden = !length;
  byId("path-figures").textContent = `${formatTime(length)}, ${
    Math.min(Math.floor((100 * data.explained) / length + 0.01), 100)}% explained`;
  const parties = groupBy(onPath, ({ process, name, isMain }) =>
    `${process.kind}\n${isMain ? "" : name.replace(/\d*$/, "*")}`);
  byId("parties").append(...ranked(parties, (party) => pathTime(party, WHOLE_TIME))
    .filter((party) => pathTime(party, WHOLE_TIME) >= LEAST_PARTY_SHARE * length)
    .slice(0, PATH_PARTIES).map((party) => makePartyRow(party, length, timeline)));
}

/** @param {Timeline} timeline */
function showFindings(timeline) {
  for (const { kind, text, threads: indexes } of data.findings) {
    const button = makeButton(() => timeline.reset(indexes.map((index) => threads[index])),
      element("b", kind), element("span", text));
    button.className = "finding";
    button.toggleAttribute("disabled", indexes.length === 0);
    byId("findings").append(button);
  }
}

/** The whole command line of the one process that is selected. */
function showCommand() {
  const lives = livesOf(selection.included);
  const [life] = lives;
  const isOne = lives.length === 1 && (selection.chosen.size > 0 || data.processes.length > 1);
  byId("command").hidden = !isOne || !life.process.command;
  if (!isOne) return;
  const { name, id, command, peakMemory } = life.process;
  byId("command-facts").textContent = `${name} (${id}), ${formatTime(life.end - life.start)}${
    peakMemory ? `, ${formatBytes(peakMemory)} at most` : ""}`;
  byId("command-line").textContent = command;
}

/** Where the browser allows no clipboard, the text is at least selected. */
function copyCommand() {
  getSelection()?.selectAllChildren(byId("command-line"));
  navigator.clipboard?.writeText(byId("command-line").textContent ?? "").catch(() => {});
}

function start() {
  const timeline = new Timeline();
  const flame = new FlameGraph();
  new MarkerList(timeline);
  selection.listeners.push(showOverview, showCommand);
  showFixedText();
  showPath(timeline);
  showFindings(timeline);
  byId("copy").addEventListener("click", copyCommand);
  byId("path-only").addEventListener("click", togglePath);
  byId("reset").addEventListener("click", () => {
    flame.focus = flame.cursor = 0;
    timeline.reset([]);
  });
  addEventListener("resize", () => selection.announce());
  addEventListener("wheel", hideTooltip);
  addEventListener("touchmove", hideTooltip);
  addEventListener("pointerdown", hideTooltip);
  addEventListener("keydown", ({ key }) => key === "Escape" && hideTooltip());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => timeline.draw());
  timeline.listThreads();
}

start();
