// The service map: a box for each service, and a line for each hop with its figures.

import { $, redraw, svg } from "./dom.js";
import { duration, rate, whole } from "./format.js";
import { BOX, layOut } from "./layout.js";

const TONES = { ready: "good", unready: "warn", frozen: "cold", stopped: "bad", unknown: "idle" };
const WORDS = { ready: "ready", unready: "not ready", frozen: "frozen", stopped: "down", unknown: "unknown" };
const MANY_WAITING = 20; // calls in flight
const LONG_QUEUE = 100; // orders
const LINE_LENGTH = 31; // characters

let layout;

function hopTone(hop) {
  if (hop.errors > 0.05 * hop.rate || hop.breaker === "open" || hop.stopped > 0) return "bad";
  if (hop.p99 > 0.8 || warnings(hop).length) return "warn";
  return hop.rate > 0 ? "good" : "idle";
}

function warnings(hop) {
  return [
    hop.breaker && hop.breaker !== "closed" && `breaker ${hop.breaker}`,
    hop.errors > 0 && `${rate((100 * hop.errors) / hop.rate)}% errors`,
    hop.waiting >= Math.max(MANY_WAITING, hop.rate / 2) && `${whole(hop.waiting)} waiting`,
    hop.retries > 0 && `${rate(hop.retries)} retries/s`,
    hop.fallbacks > 0 && `${rate(hop.fallbacks)} fallbacks/s`,
    hop.stopped > 0 && `${rate(hop.stopped)} held/s`,
    hop.ejected > 0 && `${hop.ejected} ejected`,
  ].filter(Boolean);
}

function wrapped(phrases, length) {
  const lines = [];
  for (const phrase of phrases) {
    if (lines.at(-1)?.length + phrase.length + 3 <= length) lines.push(`${lines.pop()} · ${phrase}`);
    else lines.push(phrase);
  }
  return lines;
}

function label(hop, x, y, length = LINE_LENGTH) {
  const p99 = hop.p99 === null ? "" : ` · p99 ${duration(hop.p99)}`;
  return svg(
    "g",
    { class: `label ${hopTone(hop)}`, "data-hop": `${hop.caller ?? "all"} ${hop.callee}` },
    svg("text", { x, y: y - 9 }, `${rate(hop.rate)}/s${p99}`),
    wrapped(warnings(hop), length).map((line, i) => svg("text", { class: "trouble", x, y: y + 19 + 16 * i }, line)),
  );
}

function line(hop, { line: path, head }) {
  const width = Math.min(1.6 + 1.3 * Math.log10(1 + hop.rate), 6);
  return svg(
    "g",
    { class: `hop ${hopTone(hop)} ${hop.breaker === "open" ? "open" : ""}` },
    svg("path", { class: "line", d: path, "stroke-width": width }),
    svg("path", { class: "head", d: head }),
  );
}

// The colour of a box, and its most important status.
function condition(node, state) {
  const states = Object.values(node.instances);
  const ready = states.filter((each) => each === "ready").length;
  const fault = state.faults.find(({ target }) => target === node.name || target in node.instances);
  const calls = state.hops.filter((hop) => hop.callee === node.name);
  if (!ready) return [TONES[states[0]], WORDS[states[0]]];
  if (fault) return ["bad", fault.text.slice(fault.target.length + 1).replace(/ (and|for|from) .*|(?<=crashing).*/, "…")];
  if (ready < states.length) return ["warn", `${ready} of ${states.length} ready`];
  if (node.queue >= LONG_QUEUE) return ["warn", `${whole(node.queue)} queued`];
  if (node.shed > 0) return ["warn", `shed ${rate(node.shed)}/s`];
  if (calls.some((hop) => hopTone(hop) === "bad")) return ["warn", "failing"];
  if (calls.some((hop) => hop.p99 > 0.8 || hop.waiting >= Math.max(MANY_WAITING, hop.rate))) return ["warn", "slow"];
  return ["good", node.events > 0 ? `${rate(node.events)} events/s` : "ready"];
}

function box(name, onChoose) {
  const { x, y } = layout.cells.get(name);
  const { width, height } = BOX;
  return svg(
    "g",
    {
      "data-node": name,
      transform: `translate(${x} ${y - height / 2})`,
      role: "button",
      tabindex: 0,
      onclick: () => onChoose(name),
      onkeydown: (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), onChoose(name)),
    },
    svg("rect", { class: "ring", x: -5, y: -5, width: width + 10, height: height + 10, rx: 14 }),
    svg("rect", { width, height, rx: 10 }),
    svg("text", { class: "name", x: 13, y: 25, ...(name.length > 12 && { textLength: width - 26, lengthAdjust: "spacingAndGlyphs" }) }, name),
    svg("g", { class: "now" }),
  );
}

function fillBox(element, node, state) {
  const [tone, words] = condition(node, state);
  const dots = Object.entries(node.instances).slice(0, 4);
  element.setAttribute("class", `node ${tone}`);
  element.setAttribute("aria-label", `${node.name}: ${words}`);
  redraw($(".now", element), [dots, words], () => [
    ...dots.map(([name, each], i) =>
      svg("circle", { class: TONES[each], cx: 18 + 13 * i, cy: 41, r: 5 }, svg("title", {}, `${name}: ${WORDS[each]}`)),
    ),
    svg("text", { class: "status", x: 16 + 13 * dots.length, y: 46 }, words),
  ]);
}

export function drawMap(state, onChoose) {
  const map = $("#map");
  const names = state.nodes.map((node) => node.name);
  const stores = state.nodes.filter((node) => node.calls);
  redraw(map, [names, state.hops.map((hop) => [hop.caller, hop.callee])], () => {
    layout = layOut(names, state.hops, stores.map((node) => node.name));
    map.setAttribute("viewBox", `0 0 ${layout.width} ${layout.height}`);
    return [svg("g", { id: "hops" }), ...names.map((name) => box(name, onChoose))];
  });
  const below = ({ x, y }) => [x + 2, y + BOX.height / 2 + 30];
  $("#hops").replaceChildren(
    ...state.hops.map((hop, i) => line(hop, layout.routes[i])),
    ...state.hops.map((hop, i) => label(hop, ...layout.routes[i].label, hop.caller === "edge" ? 0 : LINE_LENGTH)),
    ...stores.map((node) => label(node.calls, ...below(layout.cells.get(node.name)), 24)),
  );
  map.querySelectorAll("[data-node]").forEach((element, i) => fillBox(element, state.nodes[i], state));
}

export function markChosen(name) {
  for (const element of document.querySelectorAll("[data-node]")) {
    element.setAttribute("aria-pressed", element.dataset.node === name);
  }
}
