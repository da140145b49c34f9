// The checkout SLO, the audit's last report and the dead letters.

import { $, html, redraw, write } from "./dom.js";
import { clock, counted, duration, rate, whole } from "./format.js";
import { post } from "./lab.js";

let deadLettersNote = "";

function show(id, tone, headline, detail) {
  const panel = $(`#${id}`);
  panel.className = tone;
  write($(".headline", panel), headline);
  write($(".detail", panel), detail);
}

function showSlo({ objective, within, window: seconds, checkouts, bad, budget_left: left, burn_rate: burn }) {
  write($("#slo small"), `${objective * 100}% good within ${duration(within)}, over ${seconds / 60} min`);
  $("#slo .budget div").style.width = `${100 * Math.max(left, 0)}%`;
  if (!checkouts) return show("slo", "idle", "No checkouts yet", "The whole error budget is left.");
  const good = Math.floor(10_000 * (1 - bad / checkouts)) / 100;
  const budget = left >= 0 ? `${whole(100 * left)}% of the error budget is left` : `The error budget is spent ${left > -9 ? (1 - left).toFixed(1) : whole(1 - left)} times over`;
  const burning = burn ? `, burning at ${rate(burn)}×` : "";
  const tone = left < 0 ? "bad" : burn > 1 ? "warn" : "good";
  show("slo", tone, `${good}% good`, `${whole(bad)} bad of ${whole(checkouts)}. ${budget}${burning}.`);
}

function showAudit({ running, outdated, at, report }) {
  $("#audit button").disabled = running;
  const inFlight = (report?.in_flight ?? []).map((detail) => ({ invariant: "in flight", detail }));
  redraw($("#audit ul"), [...(report?.breaches ?? []), ...inFlight], (items) =>
    items.map(({ invariant, detail }) => html("li", {}, html("b", {}, `${invariant}: `), detail)),
  );
  if (!report) return show("audit", "idle", "Auditing…", "");
  const when = `at ${clock(at)}.${running ? " Auditing again…" : outdated ? " Changed since." : ""}`;
  const orders = Object.values(report.orders).reduce((a, b) => a + b, 0);
  if (report.breaches.length) show("audit", "bad", "An invariant is broken", `Found ${when}`);
  else if (report.unfinished) show("audit", "warn", report.checked.length ? "No breach so far" : "No verdict", `${report.unfinished}, at ${clock(at)}.`);
  else show("audit", "good", "Nothing lost", `${counted(report.checked.length, "invariant")} held over ${counted(orders, "order")} ${when}`);
}

async function resolve(action, which) {
  deadLettersNote = action === "replay" ? "Replaying…" : "Discarding…";
  deadLettersNote = await post(action, which).then(({ message }) => message, (error) => error.message);
}

function discard(consumer, id) {
  if (confirm(`Discard this event? ${consumer} will never apply it.`)) resolve("discard", { consumer, id });
}

function showDeadLetters({ count, newest }, readable) {
  const detail = readable ? deadLettersNote || "Events that a consumer gave up on." : "Postgres does not answer.";
  const none = readable ? ["good", "None"] : ["idle", "Unknown"];
  show("dead-letters", ...(count ? ["bad", counted(count, "event")] : none), detail);
  $("#dead-letters h2 button").hidden = !count;
  redraw($("#dead-letters ul"), newest, () =>
    newest.map(({ consumer, id, type, error }) =>
      html(
        "li",
        { title: id },
        html("button", { onclick: () => discard(consumer, id) }, "Discard"),
        html("button", { onclick: () => resolve("replay", { consumer, id }) }, "Replay"),
        html("b", {}, `${type.split(".").at(-1)} → ${consumer}`),
        html("p", {}, error),
      ),
    ),
  );
}

export function showPanels(state) {
  showSlo(state.slo);
  showAudit(state.audit);
  showDeadLetters(state.dead_letters, state.nodes.some((node) => node.instances.postgres === "ready"));
}

$("#audit button").addEventListener("click", () => post("audit"));
$("#dead-letters h2 button").addEventListener("click", () => resolve("replay", {}));
