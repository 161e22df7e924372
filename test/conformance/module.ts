import { Module } from 'ferrule';
import { skills } from 'ferrule/skills';
import { ContentScenarios } from './content.js';
import { ProtocolScenarios } from './protocol.js';
import { QuestionScenarios } from './questions.js';
import { TaskScenarios } from './tasks.js';

/** What the official suite expects of a server, written with the public API alone. */
@Module({
  name: 'ferrule-conformance',
  version: '1.0.0',
  imports: [skills(new URL('./skills', import.meta.url))],
  providers: [ContentScenarios, ProtocolScenarios, QuestionScenarios, TaskScenarios],
})
export class ConformanceModule {}
