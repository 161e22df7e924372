import { byId } from './dom.js';
import { filterOf } from './filter.js';
import { rowAt } from './trace.js';
import type { Viewer } from './viewer.js';

type Actions = Partial<Record<string, (event: KeyboardEvent) => void>>;

/** The keys of the diagram. Left and Right follow a message to the hop that is drawn on that side. */
function listKeys(viewer: Viewer): Actions {
  const { list, panel } = viewer;
  const step = (steps: number) => viewer.choose(list.rowAfter(steps));
  const sideways = (side: number) => {
    if (viewer.chosen === undefined) return;
    const { from, to, next, previous } = rowAt(viewer.chosen);
    viewer.goTo(Math.sign(to - from) === side ? next : previous);
  };
  return {
    ArrowDown: () => step(1),
    ArrowUp: () => step(-1),
    PageDown: () => step(list.pageSize),
    PageUp: () => step(-list.pageSize),
    End: () => step(Infinity),
    Home: () => step(-Infinity),
    ArrowRight: () => sideways(1),
    ArrowLeft: () => sideways(-1),
    Enter: () => panel.box.focus(),
    Escape: () => viewer.setFilter(filterOf(() => '')),
  };
}

/** The keys that work wherever nothing is being typed. */
function letterKeys(viewer: Viewer): Actions {
  return {
    '/': () => {
      viewer.toolbar.search.focus();
      viewer.toolbar.search.select();
    },
    '?': () => byId('keys', HTMLElement).togglePopover(),
    f: ({ shiftKey }) => viewer.find('failed', shiftKey),
    u: ({ shiftKey }) => viewer.find('unanswered', shiftKey),
    x: ({ shiftKey }) => viewer.find('cancelled', shiftKey),
    c: ({ shiftKey }) => viewer.find('changed', shiftKey),
    r: () => viewer.goTo(viewer.chosen === undefined ? undefined : rowAt(viewer.chosen).partner),
  };
}

/** Makes all that the page does work by keyboard. */
export function listenToKeys(viewer: Viewer): void {
  const toList = () => viewer.list.box.focus();
  const [inList, letters] = [listKeys(viewer), letterKeys(viewer)];
  const inSearch: Actions = { Enter: toList, ArrowDown: toList, Escape: toList };

  function actionOf({ key, target }: KeyboardEvent) {
    if (key === 'Escape' && byId('keys', HTMLElement).matches(':popover-open')) return undefined;
    if (target === viewer.toolbar.search) return inSearch[key];
    if (target === viewer.list.box && inList[key]) return inList[key];
    if (key === 'Escape') return toList;
    // In a menu, a letter picks an option.
    return target instanceof HTMLSelectElement ? undefined : letters[key.toLowerCase()];
  }

  document.addEventListener('keydown', (event) => {
    const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.isComposing;
    const action = isTaken ? undefined : actionOf(event);
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}
