/* global document, window */
// Traced text reaches the page only through `append` and `textContent`, and so never as markup.
const ROW_HEIGHT = 32;
/** Only the rows in view are drawn, with this many beyond each edge. */
const MARGIN_ROWS = 40;
const KINDS = { request: 'Request', response: 'Reply', error: 'Error', notification: 'Notification', chunks: 'Chunks' };

const byId = (id) => document.getElementById(id);
const { title, warning = '', lanes, sessions, rows } = JSON.parse(byId('data').textContent);
const [diagram, filter] = [byId('diagram'), byId('session')];
/** The rows that pass the filter, each with every lane's count of unanswered requests before and after it. */
let shown = [];
let chosen;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean));
  return made;
}

function styled(made, variables) {
  for (const [name, value] of Object.entries(variables)) made.style.setProperty(`--${name}`, value);
  return made;
}

function duration(ms) {
  if (Math.abs(ms) < 1000) return `${ms.toFixed(Math.abs(ms) < 100 ? 1 : 0)} ms`;
  return ms < 600_000 ? `${(ms / 1000).toFixed(2)} s` : `${(ms / 60_000).toFixed(1)} min`;
}

const count = (number, noun) => `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;

function badgeOf({ kind, tookMs, partner, payloads }) {
  if (kind === 'chunks') return payloads.length > 1 && `×${payloads.length}`;
  if (kind === 'request') return partner === undefined && 'no reply';
  return tookMs !== undefined && duration(tookMs);
}

function drawRow({ row, before, after }, at) {
  const { kind, from, to, label, ms } = row;
  const [badge, summary] = [badgeOf(row), row.text?.slice(0, 120) ?? row.summary];
  const words = [badge && element('span', 'badge', badge), summary && element('span', '', summary)];
  const arrow = element(
    'div',
    to < from ? 'arrow back' : 'arrow',
    element('div', 'caption', element('b', '', label), ...words),
  );
  styled(arrow, { at: Math.min(from, to), span: Math.abs(to - from) || 0.5 });
  const lifelines = lanes.map((_, lane) =>
    styled(element('div', 'lifeline'), { at: lane, before: Math.sign(before[lane]), after: Math.sign(after[lane]) }),
  );
  const mark = row === chosen ? 'chosen' : row === rows[chosen?.partner] ? 'partner' : '';
  const drawn = element(
    'div',
    `row ${kind} ${mark}`,
    element('time', '', duration(ms)),
    element('div', 'track', ...lifelines, arrow),
  );
  drawn.style.top = `${at * ROW_HEIGHT}px`;
  drawn.addEventListener('click', () => choose(row));
  return drawn;
}

function draw() {
  const first = Math.max(0, Math.floor(diagram.scrollTop / ROW_HEIGHT) - MARGIN_ROWS);
  const end = first + Math.ceil(diagram.clientHeight / ROW_HEIGHT) + 2 * MARGIN_ROWS;
  byId('rows').replaceChildren(...shown.slice(first, end).map((entry, at) => drawRow(entry, first + at)));
}

function choose(row) {
  const { kind, from, to, label, session, ms, tookMs, payloads, text } = (chosen = row);
  const facts = Object.entries({
    [KINDS[kind]]: `${lanes[from]} → ${lanes[to]}`,
    Session: session,
    At: duration(ms),
    Took: tookMs !== undefined && duration(tookMs),
  }).flatMap(([name, value]) => (value ? [element('dt', '', name), element('dd', '', value)] : []));
  const json = element('pre', 'payload', JSON.stringify(payloads.length > 1 ? payloads : payloads[0], undefined, 2));
  const folded = () => element('details', '', element('summary', '', count(payloads.length, 'message')), json);
  const body = text ? [element('pre', 'text', text), folded()] : [json];
  byId('detail').replaceChildren(element('h2', kind, label), element('dl', '', ...facts), ...body);
  draw();
}

function applyFilter() {
  const session = sessions[filter.selectedIndex - 1];
  const open = lanes.map(() => 0);
  shown = rows
    .filter((row) => session === undefined || row.session === session)
    .map((row) => {
      const before = [...open];
      if (row.kind === 'request') open[row.to]++;
      if (row.kind !== 'request' && row.partner !== undefined && open[row.from] > 0) open[row.from]--;
      return { row, before, after: [...open] };
    });
  const messages = shown.reduce((sum, { row }) => sum + row.payloads.length, 0);
  const errors = shown.filter(({ row }) => row.kind === 'error').length;
  const span = duration(shown.at(-1).row.ms - shown[0].row.ms);
  byId('totals').textContent = [count(messages, 'message'), count(errors, 'error'), span].join(' · ');
  byId('rows').style.height = `${shown.length * ROW_HEIGHT}px`;
  diagram.scrollTop = 0;
  draw();
}

function step(event) {
  const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const next = move && shown[shown.findIndex(({ row }) => row === chosen) + move];
  if (!next) return;
  event.preventDefault();
  const top = shown.indexOf(next) * ROW_HEIGHT;
  const least = top + ROW_HEIGHT + byId('lanes').offsetHeight - diagram.clientHeight;
  diagram.scrollTop = Math.min(top, Math.max(diagram.scrollTop, least));
  choose(next.row);
}

document.title = byId('title').textContent = title;
byId('warning').textContent = warning;
styled(diagram, { lanes: lanes.length, row: `${ROW_HEIGHT}px` });
for (const lane of lanes) byId('lanes').append(Object.assign(element('span', '', lane), { title: lane }));
for (const session of sessions) filter.append(element('option', '', session));
filter.addEventListener('change', applyFilter);
diagram.addEventListener('scroll', draw);
diagram.addEventListener('keydown', step);
window.addEventListener('resize', draw);
applyFilter();
