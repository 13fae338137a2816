// Fills in the parts of the page that only show, and starts those that respond.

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

/** @param {Party} party @param {Timeline} timeline */
function makePartyRow({ title, times, threads: indexes, details }, timeline) {
  const bar = element("i");
  times.forEach((time, state) => Object.assign(bar.appendChild(element("i")).style,
    { width: formatShare(time, data.pathLength), background: `var(--state-${state})` }));
  const row = makeButton(() => {
    timeline.reset(indexes.map((index) => threads[index]));
    togglePath();
  }, element("b", formatTime(sum(times))), bar, element("span", title),
  element("small", details.map(([name, time]) => `${name.slice(0, 60)} ${time}`).join(", ")));
  row.className = "party";
  row.title = formatStates(times);
  return row;
}

function showAdvice() {
  byId("advice").hidden = data.advice.length === 0;
  for (const [figure, name, remark] of data.advice) {
    const row = element("div", element("b", figure), element("span", name),
      element("small", remark));
    row.className = "gain";
    byId("gains").append(row);
  }
}

/** @param {Timeline} timeline */
function showPath(timeline) {
  byId("path").hidden = byId("path-only").hidden = !data.pathLength;
  byId("path-figures").textContent =
    `${formatTime(data.pathLength)}, ${data.explainedPercent}% explained`;
  byId("parties").append(...data.parties.map((party) => makePartyRow(party, timeline)));
}

/** @param {Timeline} timeline */
function showFindings(timeline) {
  const shortfalls = data.shortfalls.map(([kind, text]) => ({ kind, text, threads: [] }));
  for (const { kind, text, threads: indexes } of [...data.findings, ...shortfalls]) {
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
  showAdvice();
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
