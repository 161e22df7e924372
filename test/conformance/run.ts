// Runs the official MCP conformance suite. Its exit code ignores warnings and unscored scenarios, so each check is read.
import { createServer } from 'ferrule';
import { ConformanceModule } from './module.js';
import { EXPECTATIONS, NEEDED_CHECKS, SKILL_SCENARIOS } from './scenarios.js';
import { type Check, installSuite, requiredScenarios, runSuite, suiteNode } from './suite.js';

function faultsOf(checks: Check[] = [], needed: string[] = []): string[] {
  const faults = checks
    .filter(({ status }) => status === 'FAILURE' || status === 'WARNING')
    .map(({ id, status, errorMessage }) => `${status} ${id}: ${errorMessage}`);
  for (const wanted of needed)
    if (!checks.some(({ id, status }) => id === wanted && status === 'SUCCESS')) faults.push(`${wanted} did not pass`);
  return faults.length > 0 || checks.some(({ status }) => status === 'SUCCESS') ? faults : ['no check passed'];
}

const node = suiteNode();
installSuite();
const server = createServer(ConformanceModule);
const { url } = await server.listen({ port: 0 });
const summary: string[] = [];
const faults: string[] = [];

for (const { revision, required, unscored, skillChecks } of EXPECTATIONS) {
  const { exitCode, checks } = await runSuite(node, url, ['--requirements', revision]);
  const passing = (scenarios: string[]) =>
    scenarios.filter((scenario) => {
      const found = faultsOf(checks.get(scenario), NEEDED_CHECKS[scenario]);
      faults.push(...found.map((fault) => `${revision} ${scenario}: ${fault}`));
      return found.length === 0;
    }).length;
  const passed = passing(requiredScenarios(revision));
  summary.push(`${revision}: ${passed}/${required} required, ${passing(unscored)}/${unscored.length} unscored`);
  if (passed !== required) faults.push(`${revision}: ${required} required scenarios must pass`);
  if (exitCode !== 0) faults.push(`${revision}: the suite exited with ${exitCode}`);

  let succeeded = 0;
  for (const scenario of SKILL_SCENARIOS) {
    const run = await runSuite(node, url, ['--scenario', scenario, '--spec-version', revision, '--force']);
    const found = run.checks.get(scenario) ?? [];
    faults.push(...faultsOf(found).map((fault) => `${revision} ${scenario}: ${fault}`));
    succeeded += found.filter(({ status }) => status === 'SUCCESS').length;
  }
  summary.push(`${revision}: ${succeeded}/${skillChecks} checks of skills`);
  if (succeeded !== skillChecks) faults.push(`${revision}: ${skillChecks} checks of skills must pass`);
}

await server.close();
console.log(['', ...faults, ...summary].join('\n'));
process.exitCode = faults.length > 0 ? 1 : 0;
