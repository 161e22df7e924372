import { call, connect, type Output } from './host.js';

type Board = Output<'board'>;
type Card = Board['cards'][number];
type Column = Card['column'];

const NAMES: Record<Column, string> = { todo: 'To do', doing: 'Doing', done: 'Done' };
const COLUMNS = Object.keys(NAMES) as Column[];

const find = (selector: string, within: ParentNode = document) => within.querySelector(selector) as HTMLElement;
const copyOf = (id: string) => find('*', document.importNode((find(id) as HTMLTemplateElement).content, true));
const focusOn = (element: Element | null) => (element as HTMLElement | null)?.focus();

let dragged: Card | undefined;

/** Draws the board that a call gives, or says why there is none. Resolves to whether it worked. */
async function show(result: Promise<Board>): Promise<boolean> {
  try {
    draw(await result);
    find('#error').textContent = '';
    return true;
  } catch (error) {
    find('#error').textContent = (error as Error).message;
    if (!document.querySelector('section')) find('#summary').textContent = '';
    return false;
  }
}

async function move({ id, column: from }: Card, column: Column | undefined): Promise<void> {
  if (!column || column === from || !(await show(call('move', { id, column })))) return;
  const item = document.getElementById(`card-${id}`);
  item?.classList.add('moved');
  focusOn(item);
}

// Data goes in by textContent and never by innerHTML, so that HTML in a card stays text.
function cardElement(card: Card): HTMLElement {
  const item = copyOf('#card');
  const at = COLUMNS.indexOf(card.column);
  const beside: Record<string, Column | undefined> = { back: COLUMNS[at - 1], forward: COLUMNS[at + 1] };
  item.id = `card-${card.id}`;
  find('.title', item).textContent = card.title;
  find('.id', item).textContent = `#${card.id}`;
  find('.tag', item).textContent = card.tag ?? '';
  const hue = Array.from(card.tag ?? '').reduce((sum, letter) => (sum * 41 + letter.charCodeAt(0)) % 360, 0);
  item.style.setProperty('--hue', String(hue));

  for (const [way, column] of Object.entries(beside)) {
    const button = find(`.${way}`, item);
    button.hidden = !column;
    if (column) button.title = button.ariaLabel = `Move to ${NAMES[column]}`;
    button.onclick = () => move(card, column);
  }
  item.onkeydown = (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === 'ArrowLeft') void move(card, beside.back);
    else if (event.key === 'ArrowRight') void move(card, beside.forward);
    else if (event.key === 'ArrowUp') focusOn(item.previousElementSibling);
    else if (event.key === 'ArrowDown') focusOn(item.nextElementSibling);
    else return;
    event.preventDefault();
  };
  item.ondragstart = () => (dragged = card);
  item.ondragend = () => (dragged = undefined);
  return item;
}

function columnElement(column: Column): HTMLElement {
  const section = copyOf('#column');
  const input = find('input', section) as HTMLInputElement;
  section.id = column;
  section.ariaLabel = find('.name', section).textContent = NAMES[column];
  input.ariaLabel = `Add a card to ${NAMES[column]}`;

  // A host's sandbox may forbid forms, so Enter is heard here.
  input.onkeydown = async ({ key, isComposing }) => {
    const title = input.value.trim();
    if (key !== 'Enter' || isComposing || !title) return;
    input.value = '';
    if (!(await show(call('add', { title, column })))) input.value ||= title;
  };
  section.ondragover = (event) => {
    if (!dragged || dragged.column === column) return;
    event.preventDefault();
    section.classList.add('target');
  };
  section.ondragleave = () => section.classList.remove('target');
  section.ondrop = (event) => {
    event.preventDefault();
    section.classList.remove('target');
    if (dragged) void move(dragged, column);
  };
  return section;
}

function draw({ cards }: Board): void {
  for (const column of COLUMNS) {
    const section = document.getElementById(column) ?? find('main').appendChild(columnElement(column));
    const own = cards.filter((card) => card.column === column);
    find('.count', section).textContent = String(own.length);
    find('ul', section).replaceChildren(...own.map(cardElement));
  }
  const done = cards.filter(({ column }) => column === 'done').length;
  find('#summary').textContent = `${done} of ${cards.length} done`;
  find('progress').setAttribute('value', String(done / Math.max(cards.length, 1)));
  find('#keys').hidden = false;
}

void show(connect());
