// Three charts on one time axis, with faults, kills and policy changes marked across them.

import { $, html, svg } from "./dom.js";
import { duration, rate, whole } from "./format.js";

export const WINDOW = 90; // seconds
const MARK_TONES = { fault: "bad", recovery: "good", policy: "policy" };
const MARK_ROWS = 3;

const CHARTS = {
  goodput: {
    series: [["good", "good", "good"], ["late", "warn", "late"], ["failed", "bad", "failed"]],
    format: rate,
    stacked: true,
    labelsMarks: true,
  },
  latency: { series: [["p50", "cold", "p50"], ["p99", "policy", "p99"]], format: duration, logarithmic: true },
  backlog: {
    series: [["queue", "warn", "order queue"], ["outbox", "cold", "outbox"], ["consumer", "policy", "consumer lag"]],
    format: whole,
    showsTime: true,
  },
};

// Maps a value to 0..1, and says where the grid lines go.
function scale(chart, points) {
  if (chart.logarithmic) {
    return { ticks: [0.001, 0.01, 0.1, 1, 10], share: (value) => Math.max(Math.log(value / 0.001) / Math.log(30_000), 0) };
  }
  const heights = points.map((point) => {
    const values = chart.series.map(([key]) => point[key]);
    return chart.stacked ? values.reduce((a, b) => a + b) : Math.max(...values);
  });
  const most = Math.max(10, ...heights);
  const power = 10 ** Math.floor(Math.log10(most));
  const top = power * [1, 1.6, 2, 3, 4, 6, 8, 10].find((step) => step * power >= most);
  return { ticks: [0, top / 2, top], share: (value) => value / top };
}

function areas(chart, points, x, y) {
  let floor = points.map(() => 0);
  return chart.series.map(([key, tone]) => {
    const roof = points.map((point, i) => floor[i] + point[key]);
    const edge = (values) => values.map((value, i) => `${x(points[i].at)},${y(value)}`);
    const outline = [...edge(roof), ...edge(floor).reverse()];
    floor = roof;
    return svg("polygon", { class: `area ${tone}`, points: outline.join(" ") });
  });
}

function lines(chart, points, x, y) {
  return chart.series.toReversed().map(([key, tone]) => {
    const steps = points.map((point, i) => {
      if (point[key] === null) return "";
      return `${i && points[i - 1][key] !== null ? "L" : "M"}${x(point.at)} ${y(point[key])}h0.5`;
    });
    return svg("path", { class: `series ${tone}`, d: steps.join("") });
  });
}

// The newest marks get labels first. A mark with no free row has only its line and its tooltip.
function marks(chart, visible, x, { top, bottom, rem }) {
  const freeUpTo = Array(MARK_ROWS).fill(Infinity);
  const drawn = visible.toReversed().map((mark) => {
    const at = x(mark.at);
    const width = (mark.text.length * 0.52 + 0.6) * rem;
    const flipped = at < width;
    const row = chart.labelsMarks ? freeUpTo.findIndex((edge) => edge > (flipped ? at + width : at)) : -1;
    const y = row < 0 ? top : top - (row + 0.35) * rem;
    if (row >= 0) freeUpTo[row] = flipped ? at : at - width;
    return svg(
      "g",
      { class: `mark ${MARK_TONES[mark.kind]}` },
      svg("title", {}, mark.text),
      svg("line", { x1: at, x2: at, y1: row < 0 ? y : y - 0.7 * rem, y2: bottom }),
      row >= 0 && svg("text", { x: at + (flipped ? 4 : -4), y, "text-anchor": flipped ? "start" : "end" }, mark.text),
    );
  });
  return drawn.toReversed(); // so that a label lies over the older lines that it crosses
}

function draw(figure, chart, points, state) {
  const latest = points.at(-1);
  $("figcaption p", figure).replaceChildren(
    ...chart.series.map(([key, tone, name]) => html("span", { class: tone }, html("b", {}, chart.format(latest[key])), ` ${name}`)),
  );

  const canvas = $("svg", figure);
  const { width, height } = canvas.getBoundingClientRect();
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const [left, top] = [3.2 * rem, (chart.labelsMarks ? MARK_ROWS + 0.3 : 0.6) * rem];
  const bottom = height - (chart.showsTime ? 1.2 : 0.4) * rem;
  const { ticks, share } = scale(chart, points);
  const x = (at) => +(left + Math.max(1 - (state.at - at) / WINDOW, 0) * (width - left)).toFixed(1);
  const y = (value) => +(bottom - share(value) * (bottom - top)).toFixed(1);
  const level = (value, kind) => svg("line", { class: kind, x1: left, x2: width, y1: y(value), y2: y(value) });
  const time = (ago) => svg("text", { x: x(state.at - ago), y: height, "text-anchor": ago ? "middle" : "end" }, ago ? `−${ago} s` : "now");

  canvas.replaceChildren(
    ...ticks.flatMap((tick) => [
      level(tick, "grid"),
      svg("text", { x: left - 6, y: y(tick) + 0.25 * rem, "text-anchor": "end" }, chart.format(tick)),
    ]),
    ...(chart.showsTime ? [90, 60, 30, 0].map(time) : []),
    ...(chart.stacked ? areas : lines)(chart, points, x, y),
    ...marks(chart, state.marks.filter((mark) => mark.at > state.at - WINDOW), x, { top, bottom, rem }),
  );
}

export function drawCharts(points, state) {
  for (const [id, chart] of Object.entries(CHARTS)) draw($(`#${id}`), chart, points, state);
}
