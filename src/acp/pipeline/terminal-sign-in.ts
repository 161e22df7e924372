// To sign in by a terminal method, an editor runs its agent's command again, with the method's arguments and variables.
// That command is ours, and we could not tell those arguments from our own. So they travel in a variable instead.
import { type Port, through } from '../../rpc/port.js';
import type { CommandSpec } from '../../transport/command.js';
import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import type { Component } from './component.js';

const VARIABLE = 'FERRULE_SIGN_IN';

interface SignIn {
  args: string[];
  /** What the agent itself had put in the variable, if it too is a chain of ours. */
  inner?: string;
}

/** Gives a terminal method's replacement, or nothing to drop it. */
type Change = (method: JsonObject, isV2: boolean) => JsonObject | undefined;

function changingTerminalMethods(agent: Port, change: Change): Port {
  const changed = (result: unknown) => {
    if (!isObject(result) || !Array.isArray(result.authMethods)) return result;
    const authMethods = result.authMethods.flatMap((method: unknown) =>
      isObject(method) && method.type === 'terminal' ? (change(method, result.protocolVersion === 2) ?? []) : [method],
    );
    return { ...result, authMethods };
  };
  return through(agent, {
    request(method, params, exchange) {
      if (method !== 'initialize') return agent.request(method, params, exchange);
      const greeting = exchange.derive((error, result) => exchange.settle(error, changed(result)));
      agent.request(method, params, greeting);
    },
  });
}

/** v1 has a method's variables in an object. v2 has them in a list. */
function throughUs({ args, env, ...method }: JsonObject, isV2: boolean): JsonObject {
  if (!isV2) {
    const value = JSON.stringify({ args: args ?? [], inner: valueAt(env, VARIABLE) });
    return { ...method, args: [], env: { ...(env as object | undefined), [VARIABLE]: value } };
  }
  const variables = (Array.isArray(env) ? env : []) as { name: string; value: string }[];
  const inner = variables.find(({ name }) => name === VARIABLE)?.value;
  const ours = { name: VARIABLE, value: JSON.stringify({ args: args ?? [], inner }) };
  return { ...method, args: [], env: [...variables.filter(({ name }) => name !== VARIABLE), ours] };
}

function changing(agent: Component, change: Change): Component {
  return {
    ...agent,
    async start(neighbours) {
      const running = await agent.start(neighbours);
      const fromClient = changingTerminalMethods(running.fromClient, change);
      return { fromClient, fromAgent: running.fromAgent, close: (deadline) => running.close(deadline) };
    },
  };
}

/** An agent whose terminal methods work when the editor runs this process's command. */
export const signingInThroughUs = (agent: Component): Component => changing(agent, throughUs);

/** An agent across the network, whose command no editor can run. */
export const withoutTerminalMethods = (agent: Component): Component => changing(agent, () => undefined);

/** Whether an editor has started this process to sign in. */
export const isSigningIn = (): boolean => Boolean(process.env[VARIABLE]);

/** Runs the agent's own sign-in on this process's terminal, and exits as that did. */
export async function signIn({ command, args = [], env, cwd }: CommandSpec): Promise<never> {
  const { args: added, inner } = JSON.parse(process.env[VARIABLE] ?? '') as SignIn;
  const { default: spawn } = await import('cross-spawn');
  const options = { cwd, env: { ...process.env, ...env, [VARIABLE]: inner }, stdio: 'inherit' as const };
  const { status, error } = spawn.sync(command, [...args, ...added], options);
  if (error) throw new Error(`The agent's sign-in could not start: ${error.message}`);
  process.exit(status ?? 1);
}
