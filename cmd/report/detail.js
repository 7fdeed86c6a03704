// The side panel. Strings become text nodes, never markup.

const LISTED = 150;
const ALARMS = new Set(['RolloutHalted', 'NodeTaken', 'DrainCancelled', 'LaunchWithdrawn', 'NodeNotReady', 'Warned']);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children.filter(Boolean));
  return made;
}

const link = (text, onclick) => Object.assign(element('button', text), { type: 'button', onclick });
const strong = (text, alarming) => Object.assign(element('b', text), { className: alarming ? 'alarm' : '' });
const timed = (view, t, ...children) => element('li', element('time', clock(view.report, t)), ...children);
const laneLink = (view, name) => (view.laneByName.has(name) ? link(name, () => showLane(view, view.laneByName.get(name))) : name);

function section(title, items, render) {
  if (items.length === 0) return '';
  const list = element('ol'), more = link('Show more', extend);
  function extend() {
    list.append(...items.slice(list.children.length, list.children.length + LISTED).map(render));
    more.hidden = list.children.length === items.length;
  }
  extend();
  return element('section', element('h3', items.length > 9 ? `${title} (${items.length})` : title), list, more);
}

function notes(view, title, items, withNodes) {
  return section(title, items, (note) => timed(view, note.t,
    strong(note.type, ALARMS.has(note.type)), note.by && note.by !== 'Replank' && ` by ${note.by}`,
    ...(withNodes && note.node ? [' ', laneLink(view, note.node)] : []), element('p', note.message)));
}

function moves(view, title, items) {
  return section(title, items, (move) => timed(view, move.t, link(move.pod, () => showMove(view, move)),
    move.failing !== undefined && strong(' fails', true), move.by !== 'Replank' && strong(` by ${move.by}`, true)));
}

function show(view, { lane, workload, home }, title, ...children) {
  const panel = document.getElementById('detail');
  panel.replaceChildren(home ? '' : link('← Overview', () => showOverview(view)), element('h2', title), ...children);
  panel.scrollTop = 0;
  Object.assign(view, { lane, workload }).reveal();
}

// causes are the notes about the rollouts and plans behind some others.
function causes(view, effects) {
  const commands = effects.filter((note) => note.command);
  const rollouts = new Set(commands.map((note) => note.rollout)), plans = new Set(commands.map((note) => note.plan));
  return view.general.filter((note) => (note.plan ? note.type !== 'PlanRepaired' && plans.has(note.plan) : note.rollout && rollouts.has(note.rollout)));
}

function showOverview(view) {
  const { report } = view, lowest = (w) => w.ready.reduce((least, p) => Math.min(least, p[2] ? p[1] / p[2] : 1), 1);
  const dips = report.workloads.map((w) => [lowest(w), w]).filter(([share]) => share < 1).sort((a, b) => a[0] - b[0]);
  show(view, { home: true }, 'What happened',
    element('p', 'Click a lane, a pod’s tick, a label or a chart for the reason. Drag across the charts to zoom.'),
    notes(view, 'Rollout and plans', view.general.filter((note) => note.type !== 'PlanRepaired')),
    notes(view, 'Trouble', report.notes.filter((note) => note.node && ALARMS.has(note.type)), true),
    moves(view, 'Pods that failed, or that others stopped', report.moves.filter(isAlarming)),
    section('Lowest share of Ready replicas', dips, ([share, w]) => element('li', strong(`${Math.round(100 * share)}% `, share === 0), link(w.name, () => showWorkload(view, w)))));
}

function showLane(view, lane) {
  show(view, { lane }, lane.name, element('p', lane.info),
    notes(view, 'This node', lane.notes), notes(view, 'Because', causes(view, lane.notes)),
    moves(view, 'Pods that left', lane.moves.filter((move) => move.fromLane === lane)),
    moves(view, 'Pods that came', lane.moves.filter((move) => move.toLane === lane)));
}

function showMove(view, move) {
  const workload = view.report.workloads.find((w) => w.name === move.workload);
  const grounds = (move.fromLane?.notes ?? []).filter((note) => (move.command ? note.type === 'DrainAdmitted' && note.command === move.command : note.type === 'NodeTaken'));
  const story = [
    [move.why && move.t, strong(`By ${move.by}: `, move.by !== 'Replank'), move.why],
    [move.evicted, 'Evicted from ', laneLink(view, move.from), ...(move.target ? [', meant for ', laneLink(view, move.target)] : [])],
    [move.landed, `${move.successor} is on `, laneLink(view, move.to), move.placement && `, ${move.placement}`],
    [move.ready, 'It is Ready'],
    [move.failing, strong('It is no longer Ready', true)],
  ].filter(([t]) => t !== undefined).sort((a, b) => a[0] - b[0]);
  show(view, { lane: move.fromLane, workload }, move.pod, element('p', workload ? link(workload.name, () => showWorkload(view, workload)) : move.workload),
    section('This pod', story, (step) => timed(view, ...step)), notes(view, 'Because', [...causes(view, grounds), ...grounds].sort((a, b) => a.seq - b.seq), true));
}

function showWorkload(view, workload) {
  show(view, { workload }, workload.name, element('p', 'The chart of Ready replicas now shows this workload.'),
    moves(view, 'Its pods', view.report.moves.filter((move) => move.workload === workload.name)));
}

function showMilestone(view, note) {
  show(view, {}, note.type, element('p', note.message), element('p', `Pack ${note.seq} of the log, at ${clock(view.report, note.t)}.`),
    notes(view, 'This rollout', view.general.filter((other) => other.rollout === note.rollout && other.type !== 'PlanRepaired')),
    moves(view, 'Pods failing by then', view.report.moves.filter((move) => move.failing <= note.t)));
}

function showMoment(view, t) {
  const { report } = view, [, slots, budget] = valueAt(report.budget, t), [, ready, wanted] = valueAt(report.ready, t), [, cost, nodes] = valueAt(report.cost, t);
  const busy = report.lanes.filter((lane) => lane.phases.findLast((span) => span.t <= t)?.phase === 'draining');
  const short = report.workloads.map((w) => [w, valueAt(w.ready, t)]).filter(([, point]) => point[1] < point[2]);
  show(view, {}, `At ${clock(report, t)}`,
    element('p', `${slots} draining${budget ? `, of a budget of ${budget}` : ''}. ${ready} of ${wanted} replicas Ready. ${nodes} nodes at ${dollars(cost)}.`),
    notes(view, 'Draining', busy.map((lane) => lane.notes.findLast((note) => note.type === 'DrainAdmitted' && note.t <= t)).filter(Boolean), true),
    section('Short of replicas', short, ([w, point]) => element('li', `${point[1]} of ${point[2]} `, link(w.name, () => showWorkload(view, w)))));
}
