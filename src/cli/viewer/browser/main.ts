import { FINDINGS } from './findings.js';
import { listenToKeys } from './keys.js';
import { readPlace } from './place.js';
import { Viewer } from './viewer.js';

const viewer = new Viewer();
listenToKeys(viewer);
window.addEventListener('popstate', () => viewer.open(readPlace()));
viewer.open(readPlace());
// People open a trace because something went wrong, so it opens there.
if (viewer.chosen === undefined && !Object.values(viewer.filter).some(Boolean))
  viewer.choose(FINDINGS.failed[0] ?? FINDINGS.unanswered[0] ?? FINDINGS.cancelled[0]);
viewer.list.box.focus();
