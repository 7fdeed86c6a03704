// Loading, layout and input.

const byId = (id) => document.getElementById(id);

async function load() {
  const bytes = Uint8Array.from(atob(byId('data').textContent), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
}

// join links notes and moves to their lanes, and orders the lanes by when something first happens to them.
function join(report) {
  const laneByName = new Map(), laneByClaim = new Map();
  for (const lane of report.lanes) {
    laneByName.set(lane.name, Object.assign(lane, { notes: [], moves: [] }));
    laneByClaim.set(lane.claim, lane);
    lane.turn = lane.phases.find(({ phase }) => ['booting', 'draining', 'leaving'].includes(phase))?.t ?? Number.MAX_VALUE;
  }
  for (const note of report.notes) {
    const lane = laneByName.get(note.node) ?? laneByClaim.get(note.command);
    if (lane) lane.notes.push(Object.assign(note, { node: lane.name }));
  }
  for (const move of report.moves) {
    Object.assign(move, { fromLane: laneByName.get(move.from), toLane: laneByName.get(move.to) });
    for (const lane of new Set([move.fromLane, move.toLane])) lane?.moves.push(move);
  }
  report.lanes.sort((a, b) => a.turn - b.turn);
  const general = report.notes.filter((note) => !note.node && !note.command);
  return { report, laneByName, general, milestones: general.filter((note) => note.type in MILESTONES) };
}

function duration(seconds) {
  const s = Math.round(seconds);
  return s < 3600 ? `${Math.floor(s / 60)}m ${s % 60}s` : `${Math.floor(s / 3600)}h ${Math.floor(s % 3600 / 60)}m`;
}

function fillHeader(report) {
  document.title = byId('title').textContent = report.title;
  byId('simulated').hidden = !report.simulated;
  byId('when').textContent = `${report.cluster ? `Cluster ${report.cluster}, from` : 'From'} ${new Date(report.start).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
  const [first, last] = [report.cost[0], report.cost.at(-1)], landed = report.moves.filter((move) => move.target && move.to);
  const planned = landed.filter((move) => move.placement.startsWith('as planned')).length;
  const halts = report.notes.filter((note) => note.type === 'RolloutHalted').length;
  const figures = {
    Length: duration(report.length),
    Nodes: `${first[2]} → ${last[2]}`,
    Cost: `${dollars(first[1])} → ${dollars(last[1])}`,
    Evictions: report.moves.filter((move) => move.evicted !== undefined).length,
    'Landed as planned': landed.length ? `${planned} of ${landed.length}` : '–',
    Halts: halts,
  };
  for (const [name, value] of Object.entries(figures)) {
    byId('figures').append(element('div', element('dt', name), element('dd', strong(String(value), name === 'Halts' && halts > 0))));
  }
  for (const [colour, name] of [...Object.values(PHASES), [INK, 'Pod leaves'], [BLUE, 'Pod arrives'], [RED, 'Pod fails, or others stop it']]) {
    const swatch = element('i');
    Object.assign(swatch.style, { background: colour, width: name.startsWith('Pod') ? '3px' : '' });
    byId('legend').append(element('li', swatch, name));
  }
}

function draw(view) {
  const scroller = byId('scroller');
  Object.assign(view, { width: scroller.clientWidth, height: scroller.clientHeight });
  view.row = view.fitted ? Math.min(ROW, view.height / view.lanes.length) : ROW;
  byId('extent').style.height = `${Math.max(view.lanes.length * view.row, view.height)}px`;
  view.top = scroller.scrollTop;
  byId('fit').ariaPressed = view.fitted;
  byId('reset').disabled = view.from === 0 && view.to >= view.report.length;
  drawCharts(byId('charts'), view);
  drawLanes(byId('lanes'), view);
}

function reveal(view) {
  const y = view.rowOf.get(view.lane) * view.row;
  if (y < view.top || y + view.row > view.top + view.height) byId('scroller').scrollTop = y - view.height / 2;
  draw(view);
}

const mentions = (move, text) => [move.pod, move.successor, move.workload].some((name) => name?.includes(text));

function filter(view, text) {
  const all = view.report.lanes;
  view.lanes = all.filter((lane) => lane.name.includes(text) || lane.info.includes(text) || lane.moves.some((move) => mentions(move, text)));
  view.rowOf = new Map(view.lanes.map((lane, row) => [lane, row]));
  byId('count').textContent = text ? `${view.lanes.length} of ${all.length} nodes` : `${all.length} nodes`;
  draw(view);
}

function openMatch(view, text) {
  const lane = view.lanes.find((l) => l.name.includes(text)), workload = view.report.workloads.find((w) => w.name.endsWith(`/${text}`));
  const move = view.report.moves.find((m) => mentions(m, text));
  if (workload) showWorkload(view, workload);
  else if (lane) showLane(view, lane);
  else if (move) showMove(view, move);
}

function clickLanes(view, { offsetX: x, offsetY: y }) {
  const lane = view.lanes[Math.floor((y + view.top) / view.row)];
  if (!lane) return;
  const near = view.row < 12 ? [] : lane.moves.filter((move) => Math.abs(xOf(view, move.toLane === lane ? move.landed : move.t) - x) <= 3);
  if (near.length === 1) showMove(view, near[0]);
  else if (near.length > 1) show(view, { lane }, `${near.length} pods`, element('p', 'On ', laneLink(view, lane.name)), moves(view, 'Choose one', near));
  else showLane(view, lane);
}

function releaseCharts(view, { offsetX: x, offsetY: y }) {
  const clamp = (at) => Math.min(Math.max(timeAt(view, at), view.from), view.to);
  const [from, to] = [clamp(Math.min(view.dragged[0], x)), clamp(Math.max(view.dragged[0], x))], moved = Math.abs(view.dragged[0] - x) > 5;
  const note = view.labels.find((l) => x >= l.x && x <= l.x + l.width && Math.abs(y - l.y) <= 7)?.note ?? view.milestones.findLast((n) => Math.abs(xOf(view, n.t) - x) <= 3);
  view.dragged = undefined;
  if (moved) draw(Object.assign(view, to - from >= 1 && { from, to }));
  else if (note) showMilestone(view, note);
  else showMoment(view, clamp(x));
}

function listen(view) {
  const charts = byId('charts'), scroller = byId('scroller'), input = byId('filter');
  charts.onpointerdown = (e) => { charts.setPointerCapture(e.pointerId); view.dragged = [e.offsetX, e.offsetX]; };
  charts.onpointermove = (e) => { if (view.dragged) { view.dragged[1] = e.offsetX; drawCharts(charts, view); } };
  charts.onpointerup = (e) => view.dragged && releaseCharts(view, e);
  byId('lanes').onclick = (e) => clickLanes(view, e);
  scroller.onscroll = () => draw(view);
  scroller.onkeydown = (e) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[e.key], next = view.lanes[(view.rowOf.get(view.lane) ?? -1) + step];
    if (next) showLane(view, next);
  };
  input.oninput = () => filter(view, input.value.trim());
  input.onkeydown = (e) => { if (e.key === 'Enter') openMatch(view, input.value.trim()); };
  byId('fit').onclick = () => draw(Object.assign(view, { fitted: !view.fitted }));
  byId('reset').onclick = () => draw(Object.assign(view, wholeTime(view.report)));
  new ResizeObserver(() => draw(view)).observe(scroller);
}

const wholeTime = (report) => ({ from: 0, to: Math.max(report.length, 1) });

const loaded = await load();
const shown = { ...join(loaded), ...wholeTime(loaded), fitted: loaded.lanes.length > 200, reveal() { reveal(this); } };
fillHeader(loaded);
filter(shown, '');
showOverview(shown);
listen(shown);
document.body.dataset.ready = 'true';
