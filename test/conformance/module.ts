import { Module } from 'ferrule';
import { ContentScenarios } from './content.js';
import { ProtocolScenarios } from './protocol.js';
import { QuestionScenarios } from './questions.js';
import { TaskScenarios } from './tasks.js';

/** What the official suite expects of a server, written with the public API alone. */
@Module({
  name: 'ferrule-conformance',
  version: '1.0.0',
  providers: [ContentScenarios, ProtocolScenarios, QuestionScenarios, TaskScenarios],
})
export class ConformanceModule {}
