// Place the services from the calls between them. It depends on names and hops alone, never on
// rates, so the boxes do not move.
//
// A service's row comes from its nearest caller, which keeps that hop's line clear of other boxes.
// Its column comes from its longest chain of callers, so every call runs from left to right.

export const BOX = { width: 148, height: 56 };
const ROW = 88;
const MARGIN = 8;
const GAPS = [310, 255, 150]; // between columns; the last is repeated
const FAN = 70; // of the first gap, where the gateway's hops spread out
const PORT = 15; // how far apart two hops enter one box, from its middle
const ROOT = "gateway";

function spanningTree(names, hops) {
  const parents = new Map([[ROOT, null]]);
  const grow = () => {
    for (const caller of parents.keys()) {
      for (const hop of hops) {
        if (hop.caller === caller && !parents.has(hop.callee)) parents.set(hop.callee, caller);
      }
    }
  };
  grow();
  // A service with no known caller goes beside the gateway's callees, those with most hops first.
  const calls = (name) => hops.filter((hop) => hop.caller === name).length;
  for (const name of [...names].sort((a, b) => calls(b) - calls(a))) {
    if (!parents.has(name)) parents.set(name, ROOT);
    grow();
  }
  return parents;
}

function grid(names, hops) {
  const parents = spanningTree(names, hops);
  const otherCallers = (name) =>
    hops.filter((hop) => hop.callee === name && hop.caller !== parents.get(name)).map((hop) => hop.caller);
  const column = (name, path = []) => {
    if (name === ROOT || path.includes(name)) return 0;
    const callers = [parents.get(name), ...otherCallers(name)];
    return 1 + Math.max(...callers.map((caller) => column(caller, [...path, name])));
  };
  // A service with a second caller goes just above that caller.
  const order = (name) => (otherCallers(name).length ? `${otherCallers(name)[0]} ${name}` : `${name}!`);

  const cells = new Map();
  let rows = 0;
  (function place(name) {
    const children = names.filter((each) => parents.get(each) === name);
    const first = rows;
    children.sort((a, b) => (order(a) < order(b) ? -1 : 1)).forEach(place);
    rows += children.length ? 0 : 1;
    cells.set(name, { column: column(name), row: (first + rows - 1) / 2, shared: otherCallers(name).length > 0 });
  })(ROOT);
  return { cells, parents, rows };
}

const gap = (column) => GAPS[Math.min(column, GAPS.length - 1)];
const left = (column) => (column ? left(column - 1) + BOX.width + gap(column - 1) : MARGIN);

function route(from, to, nearest) {
  const [start, end] = [from.x + BOX.width, to.x - 9];
  if (from.column === to.column) {
    const x = from.x + 24;
    const y = to.y - BOX.height / 2;
    return { line: `M${x} ${from.y}V${y - 9}`, head: `M${x} ${y}l-7 -12h14z`, label: [x + 12, from.y + 68] };
  }
  const y = to.y + (to.shared ? (nearest ? -PORT : PORT) : 0);
  const head = `M${to.x} ${y}l-12 -7v14z`;
  if (nearest) {
    const bend = from.column ? 10 : FAN;
    const line = `M${start} ${from.y}C${start + bend * 0.6} ${from.y} ${start + bend * 0.3} ${y} ${start + bend} ${y}H${end}`;
    return { line, head, label: [start + bend + 4, y] };
  }
  const up = Math.sign(from.y - y);
  const x = start - 30 - 26 * (Math.abs(from.row - to.row) - 1);
  return { line: `M${x} ${from.y}V${y + 16 * up}q0 ${-16 * up} 16 ${-16 * up}H${end}`, head, label: [start + 14, y] };
}

// The edge sits above the gateway, and the stores, which everyone calls, below it.
export function layOut(names, hops, stores) {
  const inner = names.filter((name) => name !== "edge" && !stores.includes(name)).sort();
  const { cells, parents, rows } = grid(inner, hops.filter((hop) => hop.caller !== "edge"));
  const lastRow = Math.max(rows - 1, 6);
  cells.get(ROOT).row = lastRow / 2 - 0.5;
  cells.set("edge", { column: 0, row: 0 });
  stores.forEach((name, i) => cells.set(name, { column: 0, row: lastRow - 1.35 * (stores.length - 1 - i) - 0.4 }));
  for (const cell of cells.values()) {
    Object.assign(cell, { x: left(cell.column), y: MARGIN + 36 + cell.row * ROW });
  }
  const columns = Math.max(3, ...[...cells.values()].map((cell) => cell.column));
  return {
    width: left(columns) + BOX.width + MARGIN,
    height: (lastRow + 1) * ROW + 2 * MARGIN + 8,
    cells,
    routes: hops.map((hop) => route(cells.get(hop.caller), cells.get(hop.callee), parents.get(hop.callee) === hop.caller)),
  };
}
