import type { Run } from '../model.js';
import { element, fill, styled } from './dom.js';
import { owes, type Slot } from './layout.js';
import { rowAt, runOf, trace } from './trace.js';
import { clock, marksOf, measureOf, nameOf, runName, summaryOf } from './words.js';

/** Fills a heading with the names of a run's lanes. */
export function drawHeading(heading: HTMLElement, index: number): HTMLElement {
  const run = trace.runs[index] as Run;
  const names = run.lanes.map((lane) => Object.assign(element('span', 'lane', lane), { title: lane }));
  const number = element('span', 'gutter', trace.runs.length > 1 && `Run ${index + 1}`);
  number.title = runName(run, index);
  return fill(styled(heading, { lanes: run.lanes.length }), number, element('div', 'track', ...names));
}

/** One row: its time, a piece of each lane, and its arrow. */
export function drawRow(index: number, { owingBefore, owingAfter }: Slot): HTMLElement {
  const row = rowAt(index);
  const { kind, from, to, label, ms, outcome } = row;
  const { lanes } = runOf(row);
  const [measure, summary] = [measureOf(row), summaryOf(row)];
  const caption = element(
    'div',
    'caption',
    element('b', '', label),
    ...marksOf(row).map(({ word }) => element('span', `mark ${word}`, word)),
    measure && element('span', 'badge', measure),
    summary && element('span', 'summary', summary),
  );
  const arrow = element('div', to < from ? 'arrow back' : 'arrow', caption);
  styled(arrow, { at: Math.min(from, to), span: Math.abs(to - from) || 0.5 });
  const lifelines = lanes.map((_, at) =>
    styled(element('div', 'lifeline'), {
      at,
      before: Number(owes(owingBefore, at)),
      after: Number(owes(owingAfter, at)),
    }),
  );
  const picture = [element('span', 'gutter', clock(ms)), element('div', 'track', ...lifelines, arrow)];
  for (const part of picture) part.ariaHidden = 'true';
  const drawn = element('div', `row ${kind} ${outcome ?? ''}`, ...picture, element('span', 'spoken', nameOf(row)));
  return Object.assign(styled(drawn, { lanes: lanes.length }), { id: `row-${index}`, role: 'option' });
}
