import { Module } from 'ferrule';
import { Approvals } from './approvals.js';
import { Files } from './files.js';
import { Guardrail } from './guardrail.js';
import { PermissionRequests } from './permission-requests.js';
import { readRules, Rules } from './rules.js';
import { ToolCalls } from './tool-calls.js';
import { TrailTool } from './trail-tool.js';

/** A proxy with the rules that `GUARDRAIL_RULES` names, and its log where `GUARDRAIL_LOG` says. */
@Module({
  name: 'guardrail',
  version: '1.0.0',
  instructions: 'Rules limit the files and commands that you may use. When one is denied, audit_trail says why.',
  providers: [
    Guardrail,
    PermissionRequests,
    Approvals,
    ToolCalls,
    TrailTool,
    { provide: Files, useFactory: () => Files.fromEnvironment() },
    { provide: Rules, inject: [Files], useFactory: ({ rules }: Files) => (rules ? readRules(rules) : new Rules()) },
  ],
})
export class AppModule {}
