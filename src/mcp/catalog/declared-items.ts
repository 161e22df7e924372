import type { BootCode } from '../../api/boot-error.js';
import type { ItemInfo } from '../../api/item-info.js';
import type { Problems } from '../../common/problems.js';
import { isItemRole, type Route } from '../../router/routes.js';
import type { Target } from '../../router/target.js';
import { buildItem, type ItemParts } from './build-item.js';
import type { ItemTable } from './item-table.js';
import { fieldsOf, type Item } from './items.js';

/** Fills a table with the decorated methods of an app. */
export function declareItems(table: ItemTable, routes: readonly Route[], parts: ItemParts, problems: Problems): void {
  for (const route of routes) if (isItemRole(route)) table.declare(buildItem(route, parts, problems), problems);
  for (const route of routes) {
    if (route.kind === 'list') attachLister(table, route, routes, problems);
    if (route.kind === 'complete') attachCompleter(table, route, routes, problems);
  }
}

/** A method that lists or completes for an item is judged as that item, but for the decorators that are its own. */
function onBehalfOf({ target: { item } }: Item, { target, member, service }: Route, routes: readonly Route[]): Target {
  const isBeside = routes.some((route) => route.target.item === item && route.service === service);
  const get: ItemInfo['get'] = (decorator) =>
    (isBeside ? member.marks : target.marks).has(decorator) ? target.item.get(decorator) : item.get(decorator);
  return { ...target, item: Object.freeze({ ...item, get }) };
}

function attachLister(table: ItemTable, route: Route<'list'>, routes: readonly Route[], problems: Problems): void {
  const { template, target } = route;
  const item = table.byKind.resource.get(template);
  if (!item?.template) return problems.add('UNKNOWN_NAME', target.where, table.unknown(template, 'resource'));
  if (item.lister)
    problems.add('DUPLICATE_NAME', target.where, `lists ${template}, as ${item.lister.where} does. Keep one.`);
  item.lister = onBehalfOf(item, route, routes);
}

/** The served names of the prompts that are written with a name. One in the completer's own class is the one meant. */
function promptsWrittenAs({ of, service }: Route<'complete'>, routes: readonly Route[]): string[] {
  const prompts = routes.filter((route) => route.kind === 'prompt' && (route.options.name ?? route.target.name) === of);
  const own = prompts.filter((route) => route.service === service);
  const unprefixed = prompts.filter(({ target }) => target.item.name === of);
  return ([own, unprefixed].find(({ length }) => length > 0) ?? prompts).map(({ target }) => target.item.name);
}

function attachCompleter(
  table: ItemTable,
  route: Route<'complete'>,
  routes: readonly Route[],
  problems: Problems,
): void {
  const { of, argument, target } = route;
  const report = (code: BootCode, message: string) => problems.add(code, target.where, message);
  const [name = of, ...others] = promptsWrittenAs(route, routes);
  if (others.some((other) => other !== name))
    return report('DUPLICATE_NAME', `completes "${of}", which may be ${name} or ${others.join(' or ')}. Name one so.`);
  const item = table.byKind.prompt.get(name) ?? table.byKind.resource.get(of);
  if (!item) return report('UNKNOWN_NAME', table.unknown(of, of.includes('{') ? 'resource' : 'prompt'));
  const names = item.kind === 'resource' ? (item.template?.variables ?? []) : [...fieldsOf(item.inputSchema).keys()];
  const other = item.completers.get(argument);
  if (other) report('DUPLICATE_NAME', `completes ${argument}, as ${other.where} does. Keep one.`);
  if (!names.includes(argument))
    report('UNKNOWN_NAME', `completes "${argument}", which ${of} does not take. Use one of: ${names.join(', ')}.`);
  item.completers.set(argument, onBehalfOf(item, route, routes));
}
