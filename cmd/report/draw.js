// Drawing. Only the lanes in sight are drawn, so the cost of a frame does not grow with the fleet.

const PHASES = {
  running: ['#c9d0da', 'Running'],
  drifted: ['#f2cf85', 'Drifted'],
  draining: ['#e2762d', 'Draining'],
  emptied: ['#b9a0dc', 'Emptied'],
  leaving: ['#737e8e', 'Terminating'],
  booting: ['#b5dcf2', 'Booting'],
  replacement: ['#79c4a0', 'Replacement'],
  notReady: ['#e58c8c', 'Not Ready'],
};
const INK = '#1c2430', FAINT = '#5d6878', GRID = '#e9ecf1', BLUE = '#1659b8', RED = '#c22b2b';
const LEFT = 190, RIGHT = 16, ROW = 18, CHART = 62, MARKS = 40, AXIS = 20;
const FONT = '12px system-ui, sans-serif';
// The notes that are drawn as lines across all lanes, and their labels.
const MILESTONES = {
  ImageChanged: 'new image', TemplateChanged: 'new template', RolloutPromoted: 'canary passed', RolloutHalted: 'halted',
  RolloutResumed: 'resumed', RolloutFinished: 'finished', Steered: 'operator',
};

const xOf = (view, t) => LEFT + (t - view.from) / (view.to - view.from) * (view.width - LEFT - RIGHT);
const timeAt = (view, x) => view.from + (x - LEFT) / (view.width - LEFT - RIGHT) * (view.to - view.from);
const dollars = (amount) => `$${amount.toFixed(2)}/h`;
const valueAt = (series, t) => series.findLast((point) => point[0] <= t) ?? series[0];

function clock(report, t) {
  const text = new Date(report.start + t * 1000).toISOString();
  return report.length > 86400 ? text.slice(5, 19).replace('T', ' ') : text.slice(11, 19);
}

function surface(canvas, width, height) {
  const scale = devicePixelRatio;
  Object.assign(canvas, { width: width * scale, height: height * scale });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = canvas.getContext('2d');
  pen.scale(scale, scale);
  return Object.assign(pen, { font: FONT, textBaseline: 'middle' });
}

function label(pen, text, x, y, colour, align = 'left') {
  Object.assign(pen, { fillStyle: colour, textAlign: align }).fillText(text, x, y);
}

function box(pen, colour, x, y, width, height) {
  Object.assign(pen, { fillStyle: colour }).fillRect(x, y, width, height);
}

function inPlot(pen, view, height, draw) {
  pen.save();
  pen.beginPath();
  pen.rect(LEFT - 2, 0, view.width - LEFT - RIGHT + 4, height);
  pen.clip();
  draw();
  pen.restore();
}

function ticks(view) {
  const least = (view.to - view.from) / ((view.width - LEFT) / 130);
  const step = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10800, 21600, 86400].find((s) => s >= least) ?? Math.ceil(least / 86400) * 86400;
  const offset = view.report.start / 1000 % step, all = [];
  for (let t = Math.ceil((view.from + offset) / step) * step - offset; t <= view.to; t += step) all.push(t);
  return all;
}

const milestoneColour = (note) => (note.type === 'RolloutHalted' ? RED : FAINT);

function drawGuides(pen, view, top, height) {
  for (const t of ticks(view)) box(pen, GRID, xOf(view, t), top, 1, height);
}

function drawMilestones(pen, view, top, height) {
  for (const note of view.milestones) box(pen, milestoneColour(note), xOf(view, note.t), top, note.type === 'RolloutHalted' ? 2 : 1, height);
}

function steps(pen, view, series, column, yOf) {
  pen.beginPath();
  series.forEach((point, i) => {
    pen.lineTo(xOf(view, point[0]), yOf(point[column]));
    pen.lineTo(xOf(view, series[i + 1]?.[0] ?? view.report.length), yOf(point[column]));
  });
  pen.stroke();
}

function drawChart(pen, view, top, { title, hint, series, columns, format, zero }) {
  let low = zero ? 0 : Infinity, high = zero ? 1 : 0;
  for (const point of series) for (const c of columns) [low, high] = [Math.min(low, point[c]), Math.max(high, point[c])];
  const yOf = (value) => top + CHART - 12 - (high > low ? (value - low) / (high - low) : 0.5) * (CHART - 22);
  label(pen, title, 16, top + 22, INK);
  label(pen, hint, 16, top + 38, FAINT);
  for (const value of new Set([low, high])) label(pen, format(value), LEFT - 8, yOf(value), FAINT, 'right');
  box(pen, GRID, 0, top, view.width, 1);
  inPlot(pen, view, top + CHART, () => {
    for (const column of columns) {
      pen.setLineDash(column === 2 ? [4, 3] : []);
      steps(Object.assign(pen, { strokeStyle: column === 2 ? FAINT : BLUE, lineWidth: column === 2 ? 1 : 1.5 }), view, series, column, yOf);
    }
  });
}

function drawCharts(canvas, view) {
  const { report, workload } = view, height = MARKS + 3 * CHART + AXIS;
  const pen = surface(canvas, view.width, height);
  inPlot(pen, view, height, () => drawGuides(pen, view, MARKS, 3 * CHART));
  [
    { title: 'Nodes draining', hint: 'dashed: budget', series: report.budget, columns: [2, 1], format: String, zero: true },
    { title: 'Ready replicas', hint: workload ? 'of this workload' : 'dashed: wanted', series: (workload ?? report).ready, columns: [2, 1], format: String },
    { title: 'Cost', hint: 'all machines', series: report.cost, columns: [1], format: dollars },
  ].forEach((chart, i) => drawChart(pen, view, MARKS + i * CHART, chart));
  for (const t of ticks(view)) label(pen, clock(report, t), Math.min(xOf(view, t), view.width - 30), height - AXIS / 2, FAINT, 'center');
  inPlot(pen, view, height, () => drawMilestones(pen, view, MARKS - 6, 3 * CHART + 6));
  const free = [0, 0]; // where each of the two rows of labels has room again
  view.labels = [];
  for (const note of view.milestones.filter((n) => n.t >= view.from && n.t <= view.to)) {
    const text = MILESTONES[note.type], width = pen.measureText(text).width;
    const x = Math.min(xOf(view, note.t), view.width - width - 4), row = free.findIndex((at) => at <= x);
    if (row < 0) continue;
    free[row] = x + width + 8;
    view.labels.push({ note, x, width, y: MARKS - 14 - 14 * row });
    label(pen, text, x, MARKS - 14 - 14 * row, milestoneColour(note));
  }
  if (view.dragged) box(pen, '#1659b822', view.dragged[0], MARKS, view.dragged[1] - view.dragged[0], 3 * CHART);
}

const isAlarming = (move) => move.by !== 'Replank' || move.failing !== undefined;

function drawLane(pen, view, lane, y) {
  const gap = view.row >= 8 ? 2 : 0;
  lane.phases.forEach(({ t, phase }, i) => {
    const x = xOf(view, t), end = xOf(view, lane.phases[i + 1]?.t ?? view.report.length);
    if (phase !== 'gone') box(pen, PHASES[phase][0], x, y + gap, Math.max(end - x, 1), Math.max(view.row - 2 * gap, 1));
  });
}

function drawMoves(pen, view, lanes, yOf, colour) {
  const drawn = new Set(), middle = view.row / 2;
  pen.beginPath();
  for (const move of lanes.flatMap((lane) => lane.moves)) {
    const from = view.rowOf.get(move.fromLane), to = view.rowOf.get(move.toLane);
    const line = [Math.round(xOf(view, move.t)), yOf(from) + middle, Math.round(xOf(view, move.landed)), yOf(to) + middle];
    if (from === undefined || to === undefined || drawn.has(line.join())) continue;
    drawn.add(line.join());
    pen.moveTo(line[0], line[1]);
    pen.bezierCurveTo(line[0] + 14, line[1], line[2] + 14, line[3], line[2], line[3]);
  }
  Object.assign(pen, { strokeStyle: colour, lineWidth: 1 }).stroke();
}

function drawPods(pen, view, lane, y) {
  for (const move of lane.moves) {
    const arrives = move.toLane === lane, colour = isAlarming(move) && (arrives || move.by !== 'Replank') ? RED : arrives ? BLUE : INK;
    box(pen, colour, xOf(view, arrives ? move.landed : move.t) - 1, y + 5, 2, view.row - 10);
  }
}

function drawLanes(canvas, view) {
  const pen = surface(canvas, view.width, view.height), yOf = (row) => row * view.row - view.top;
  const first = Math.floor(view.top / view.row), lanes = view.lanes.slice(first, first + Math.ceil(view.height / view.row) + 1);
  const chosen = view.rowOf.get(view.lane), roomy = view.row >= 12;
  if (chosen !== undefined) box(pen, '#e2ecfb', 0, yOf(chosen), view.width, Math.max(view.row, 2));
  inPlot(pen, view, view.height, () => {
    drawGuides(pen, view, 0, view.height);
    lanes.forEach((lane, i) => drawLane(pen, view, lane, yOf(first + i)));
    drawMilestones(pen, view, 0, view.height);
    // In a large fleet, the lines to lanes out of sight would hide those in it.
    if (view.lanes.length <= 200) drawMoves(pen, view, lanes, yOf, '#1659b830');
    if (chosen !== undefined) drawMoves(pen, view, [view.lane], yOf, BLUE);
    if (roomy) lanes.forEach((lane, i) => drawPods(pen, view, lane, yOf(first + i)));
  });
  if (!roomy) return;
  lanes.forEach((lane, i) => label(pen, lane.name.length > 25 ? `…${lane.name.slice(-24)}` : lane.name, 16, yOf(first + i) + view.row / 2, INK));
}
