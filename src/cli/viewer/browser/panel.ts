import type { Row } from '../model.js';
import { differenceView } from './difference-view.js';
import { button, byId, type Child, copyButton, element, fill } from './dom.js';
import { textView } from './text.js';
import { parsed, receiverOf, rowAt, senderOf } from './trace.js';
import { treeView } from './tree.js';
import { clock, count, duration, KINDS, marksOf } from './words.js';

/** Shows all that is known of the chosen row. */
export class Panel {
  readonly box = byId('detail', HTMLElement);
  readonly #hint = [...this.box.children];

  constructor(private readonly goTo: (index: number) => void) {}

  /** `pattern` is what is being searched for. */
  show(index: number | undefined, pattern: RegExp | undefined): void {
    const { box } = this;
    const hadFocus = box.contains(document.activeElement);
    fill(box, ...(index === undefined ? this.#hint : this.#describe(rowAt(index), pattern)));
    box.scrollTop = 0;
    box.querySelector('mark')?.scrollIntoView({ block: 'nearest' });
    // The button that led here is gone.
    if (hadFocus) box.focus();
  }

  #describe(row: Row, pattern: RegExp | undefined): Child[] {
    const { kind, label, outcome, before, text, payloads } = row;
    const payload = parsed(payloads);
    const copyJson = copyButton('Copy JSON', () => JSON.stringify(payload, undefined, 2));
    const chunks = () => {
      const fold = element('details', '', element('summary', '', count(payloads.length, 'message')));
      const draw = () => fold.append(treeView(payload, pattern));
      fold.open = pattern !== undefined && !pattern.test(text ?? '');
      if (fold.open) draw();
      else fold.addEventListener('toggle', draw, { once: true });
      return fold;
    };
    return [
      element('h2', `${kind} ${outcome ?? ''}`, label),
      ...marksOf(row).map(({ word, sentence }) => element('p', `notice ${word}`, sentence)),
      factsOf(row),
      element('div', 'links', ...this.#links(row)),
      before && section('difference', `What ${senderOf(row)} changed`, [], differenceView(row, before)),
      text
        ? section('payload', 'Text', [copyButton('Copy text', () => text), copyJson], textView(text, pattern), chunks())
        : section('payload', 'Payload', [copyJson], treeView(payload, pattern)),
    ];
  }

  #links({ kind, partner, previous, next }: Row): Child[] {
    const link = (label: string, index: number | undefined) =>
      index !== undefined && button(label, () => this.goTo(index));
    return [
      link(kind === 'request' ? 'Reply' : 'Request', partner),
      link('Previous hop', previous),
      link('Next hop', next),
    ];
  }
}

function section(id: string, title: string, buttons: Child[], ...content: Child[]): HTMLElement {
  const heading = element('div', 'title', element('h3', '', title), ...buttons);
  return Object.assign(element('section', '', heading, ...content), { id });
}

function factsOf(row: Row): HTMLElement {
  const { kind, method, session, ms, tookMs, line } = row;
  const facts = Object.entries({
    [KINDS[kind]]: `${senderOf(row)} → ${receiverOf(row)}`,
    Method: method,
    Session: session,
    At: `${clock(ms)}, line ${line}`,
    Took: tookMs === undefined ? undefined : duration(tookMs),
  });
  return element(
    'dl',
    '',
    ...facts.flatMap(([name, value]) => (value ? [element('dt', '', name), element('dd', '', value)] : [])),
  );
}
