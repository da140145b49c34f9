// Long-poll for each snapshot, and draw it. A hidden tab stops, so that the lab scrapes less often.

import { WINDOW, drawCharts } from "./charts.js";
import { choose, showBanner, showControls } from "./controls.js";
import { get } from "./lab.js";
import { drawMap } from "./map.js";
import { showPanels } from "./panels.js";
import { refreshTraces } from "./traces.js";

let points = [];

function draw(state) {
  points = [...points, ...state.points].filter((point) => point.at > state.at - WINDOW - 1);
  drawMap(state, choose);
  showControls(state);
  showPanels(state);
  drawCharts(points, state);
}

for (let after = 0; ; ) {
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
  const state = await get("state", { after }).catch(() => null);
  document.body.classList.toggle("lost", !state);
  if (state) {
    after = state.at;
    draw(state);
    refreshTraces(state.now).catch(() => {}); // the next poll reports it if the lab is down
  } else {
    showBanner("warn", "The lab does not answer, so this view is out of date. shop start lab brings it back.");
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}
