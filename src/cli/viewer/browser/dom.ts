// Traced text reaches the page only through `append`, `textContent` and attributes, and so never as markup.

/** What an element may hold. Whatever is not there is left out. */
export type Child = Node | string | false | undefined;

/** An element of body.html. */
export function byId<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (found instanceof type) return found;
  throw new Error(`The page has no #${id}`);
}

/** Replaces what an element holds. */
export function fill<T extends Element>(parent: T, ...children: Child[]): T {
  parent.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
  return parent;
}

/** A new element. */
export function element<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className: string, ...children: Child[]) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  return fill(made, ...children);
}

/** A new button. */
export function button(label: string, onPress: (pressed: HTMLButtonElement) => void): HTMLButtonElement {
  const made = element('button', '', label);
  made.addEventListener('click', () => onPress(made));
  return made;
}

/** Sets CSS variables. The page's policy forbids `style` attributes, but not this. */
export function styled<T extends HTMLElement>(target: T, variables: Record<string, string | number>): T {
  for (const [name, value] of Object.entries(variables)) target.style.setProperty(`--${name}`, String(value));
  return target;
}

/** Tells a screen reader of something that happened away from the focus. */
export function announce(text: string): void {
  byId('status', HTMLElement).textContent = text;
}

/** A button that copies text, and says whether it could. */
export function copyButton(label: string, text: () => string): HTMLButtonElement {
  const SHOWN_MS = 1500;
  const copy = async () => navigator.clipboard.writeText(text());
  return button(label, (pressed) => {
    void copy()
      .then(
        () => 'Copied',
        () => 'The browser refused to copy',
      )
      .then((result) => {
        announce((pressed.textContent = result));
        setTimeout(() => (pressed.textContent = label), SHOWN_MS);
      });
  });
}
