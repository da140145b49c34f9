// The buttons, and the banner that shows the active faults and policy.

import { $, html, redraw, write } from "./dom.js";
import { post } from "./lab.js";
import { markChosen } from "./map.js";

const FIRST_TARGET = "pricing";
const target = $("#target");
let state;
let followed; // the id of the job whose progress is shown

const unfinished = (job) => job.state === "queued" || job.state === "running";
const loadJob = () => state?.jobs.find((job) => job.action === "load" && unfinished(job));
const targetNode = () => state.nodes.find((node) => node.name === target.value || target.value in node.instances);

function showMessage(tone, text, { copy, output } = {}) {
  $("#message").className = tone;
  redraw($("#message"), [text, copy, output], () => [
    output ? html("details", {}, html("summary", {}, text), html("pre", {}, output)) : text,
    copy && html("code", {}, copy),
    copy && html("button", { onclick: () => navigator.clipboard.writeText(copy) }, "Copy"),
  ]);
}

async function press(action, value = "") {
  followed = undefined;
  showMessage("idle", "Sending…");
  try {
    const answer = await post("actions", { action, value });
    followed = action === "stop-load" ? loadJob()?.id : answer.job;
    if (answer.message) showMessage("idle", answer.message, answer);
  } catch (error) {
    showMessage("bad", error.message);
  }
}

function showJob({ command, state: progress, output }) {
  if (progress === "done") showMessage("good", `Done: ${command}`, { output: output.includes("\n") ? output : "" });
  else if (progress === "failed") showMessage("bad", `${command.startsWith("shop load") ? "Did not pass" : "Failed"}: ${command}`, { output });
  else showMessage("idle", `Running: ${command}`);
}

function showTarget() {
  const node = targetNode();
  const states = target.value === node.name ? Object.values(node.instances) : [node.instances[target.value]];
  const some = (...wanted) => states.some((each) => each === "unknown" || wanted.includes(each));
  const takesFaults = !["edge", "mail"].includes(node.name);
  const busy = state.jobs.some((job) => unfinished(job) && job.value === target.value && job.action !== "start");
  const offered = {
    kill: some("ready", "unready", "frozen"),
    freeze: some("ready", "unready"),
    slow: takesFaults,
    fail: takesFaults,
    thaw: some("frozen"),
    start: some("stopped", "unready", "frozen"),
  };
  for (const [action, offer] of Object.entries(offered)) $(`[data-action=${action}]`).disabled = busy || !offer;
  markChosen(node.name);
}

export function choose(name) {
  target.value = name;
  showTarget();
}

export function showBanner(tone, text) {
  $("#banner").className = tone;
  write($("#banner"), text);
}

function showConditions() {
  const instances = Object.entries(Object.assign({}, ...state.nodes.map((node) => node.instances)));
  const named = (wanted, words) => {
    const names = instances.filter(([name, each]) => each === wanted && !state.drained.includes(name));
    return names.length ? [`${names.map(([name]) => name).join(", ")} ${words}`] : [];
  };
  const left = (fault) => (fault.until ? ` (${Math.max(Math.round(fault.until - state.now), 0)} s left)` : "");
  const problems = [
    ...state.faults.map((fault) => `Fault: ${fault.text}${left(fault)}`),
    ...named("stopped", "down"),
    ...named("frozen", "frozen"),
  ];
  const policy = {
    default: [],
    naive: ["Naive policy: the protections are off"],
    custom: ["Custom policy: see shop policy show"],
    null: ["The policy and the faults are unknown until Redis answers"],
  }[state.policy];
  const others = [...named("unready", "not ready"), ...state.drained.map((name) => `${name} drained`)];
  const tone = problems.length ? "bad" : policy.length ? "policy" : others.length ? "warn" : "good";
  showBanner(tone, [...problems, ...policy, ...others].join("  •  ") || "Everything is running, with no fault and the default policy.");
}

export function showControls(latest) {
  state = latest;
  const chosen = target.value || FIRST_TARGET;
  const names = state.nodes.flatMap(({ name, instances }) => {
    const replicas = Object.keys(instances);
    return replicas.length > 1 ? [name, ...replicas] : [name];
  });
  redraw(target, names, () => [...new Set(names)].map((name) => html("option", name === chosen ? { selected: "" } : {}, name)));
  showTarget();
  showConditions();
  write($("#load"), loadJob() ? "Stop load" : "Start load");
  $("#shop-link").href = state.shop_url;
  for (const button of document.querySelectorAll("[data-policy]")) {
    button.setAttribute("aria-pressed", button.dataset.policy === state.policy);
  }
  const job = state.jobs.find(({ id }) => id === followed);
  if (job) showJob(job);
}

target.addEventListener("change", showTarget);
$("#heal").addEventListener("click", () => press("heal"));
$("#load").addEventListener("click", () => (loadJob() ? press("stop-load") : press("load", $("#rate").value)));
for (const button of document.querySelectorAll("[data-action], [data-policy]")) {
  const { action, policy } = button.dataset;
  button.addEventListener("click", () => (policy ? press("policy", policy) : press(action, target.value)));
}
