// Find a trace, and draw it as a waterfall. `?order=ID` in the address opens that order's.

import { $, html, redraw } from "./dom.js";
import { clock, counted, duration } from "./format.js";
import { get } from "./lab.js";

const NOT_FOUND =
  "No recent trace matches. Clicks in a browser are traced, but under load only a few API calls a second are.";
const HUES = [160, 255, 60, 310, 200, 110, 285, 225, 85, 340];
const GROWS_FOR = 120; // seconds after its last span that an open trace is still read again

let chosen;
let opened;

// Parents before their children. A span whose parent has not arrived stands at the top level.
function nested(spans) {
  const ids = new Set(spans.map((span) => span.id));
  const below = Map.groupBy(spans, (span) => (ids.has(span.parent) ? span.parent : null));
  const walk = (parent, depth) => {
    const children = below.get(parent) ?? [];
    below.delete(parent);
    return children.flatMap((span) => [{ ...span, depth }, ...walk(span.id, depth + 1)]);
  };
  return walk(null, 0);
}

function row(span, trace, services) {
  const hue = HUES[services.indexOf(span.service) % HUES.length];
  const share = (seconds) => `${(100 * seconds) / trace.seconds}%`;
  const facts = { instance: span.instance, begins: duration(span.start), ...span.attributes, ...(span.error && { error: span.error }) };
  return html(
    "details",
    { class: `span ${span.error ? "bad" : ""}`, style: { "--hue": `light-dark(oklch(0.52 0.14 ${hue}), oklch(0.75 0.13 ${hue}))` } },
    html(
      "summary",
      {},
      html("span", { class: "what", style: { "padding-left": `${span.depth * 0.8}rem` } }, html("b", {}, span.service), ` ${span.name}`),
      html("span", { class: "track" }, html("i", { style: { left: share(span.start), width: share(span.seconds) } })),
      html("span", { class: "took" }, duration(span.seconds)),
    ),
    html("p", {}, Object.entries(facts).map(([name, value]) => `${name}: ${value}`).join("\n")),
  );
}

function waterfall(trace) {
  const services = [...new Set(trace.spans.map((span) => span.service))];
  const about = [
    trace.order_id && `order ${trace.order_id}`,
    `trace ${trace.id}`,
    `${counted(trace.spans.length, "span")} in ${counted(services.length, "service")}`,
    trace.dropped && `${trace.dropped} more not kept`,
  ];
  return [
    html("h2", {}, `${trace.name}, ${duration(trace.seconds)}`),
    html("p", { class: "detail" }, about.filter(Boolean).join(" · ")),
    ...nested(trace.spans).map((span) => row(span, trace, services)),
  ];
}

async function open(id) {
  chosen = id;
  for (const button of document.querySelectorAll("#found button")) {
    button.setAttribute("aria-current", button.dataset.id === id);
  }
  const trace = await get(`traces/${id}`).catch(() => null);
  if (chosen !== id || (!trace && opened?.id === id)) return;
  opened = trace ?? { id };
  redraw($("#waterfall"), trace, trace ? waterfall : () => html("p", { class: "detail" }, "That trace is no longer kept."));
}

function entry({ id, name, at, seconds, failed }) {
  const attributes = { "data-id": id, "aria-current": id === chosen, class: failed ? "bad" : "", onclick: () => open(id) };
  return html("li", {}, html("button", attributes, html("time", {}, clock(at)), html("span", {}, name), duration(seconds)));
}

async function search() {
  const text = $("#find").value.trim();
  const found = await get("traces", { q: text, only: $("#only").value });
  if (text !== $("#find").value.trim()) return;
  redraw($("#found"), found, () => (found.length ? found.map(entry) : html("li", { class: "detail" }, NOT_FOUND)));
  // An order's id also finds later requests that read the order. The checkout is the oldest.
  const named = found.filter((trace) => text && [trace.id, trace.order_id].includes(text.toLowerCase()));
  if (named.length && !named.some((trace) => trace.id === chosen)) await open(named.at(-1).id);
}

export async function refreshTraces(now) {
  // Do not redraw the list while the user is pointing at it.
  if (!$("#found").matches(":hover, :focus-within")) await search();
  if (opened?.id === chosen && now - opened?.at - opened?.seconds < GROWS_FOR) await open(chosen);
}

$("#find").value = new URLSearchParams(location.search).get("order") ?? "";
if ($("#find").value) $("#traces").scrollIntoView();
$("#find").addEventListener("input", search);
$("#only").addEventListener("change", search);
