import { IsInt, IsOptional, Max, Min } from 'class-validator';
import { Describe, Service, Session, Tool } from 'ferrule';
import { AuditLog, type Trail } from './audit-log.js';

class TrailInput {
  @Describe('How many of the newest decisions to give') @IsOptional() @IsInt() @Min(1) @Max(200) limit: number = 20;
}

/** Lets the agent find out why something was denied. It has no way to name another session. */
@Service({ scope: 'session' })
export class TrailTool {
  constructor(
    private readonly session: Session,
    private readonly log: AuditLog,
  ) {}

  @Tool({
    name: 'audit_trail',
    description: 'What the guardrail has allowed and denied in this session, and why',
    annotations: { readOnlyHint: true },
  })
  read({ limit }: TrailInput): Promise<Trail> {
    return this.log.trailOf(this.session, limit);
  }
}
