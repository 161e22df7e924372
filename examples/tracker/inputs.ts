import { IsIn, IsInt, IsOptional, IsString, IsUUID, Length, Max, MaxLength, Min } from 'class-validator';
import { Describe } from 'ferrule';

const STATUSES = ['open', 'closed'];

export class NewIssue {
  @IsString() @Length(1, 200) title!: string;
  @Describe('Markdown') @IsOptional() @IsString() @MaxLength(20_000) body: string = '';
}

export class IssueId {
  // It becomes a folder's name, so nothing but a UUID will do.
  @IsUUID() id!: string;
}

export class StatusChange extends IssueId {
  @IsIn(STATUSES) status!: 'open' | 'closed';
}

export class Search {
  @Describe('Text to find in the title or body') @IsOptional() @IsString() text: string = '';
  @IsOptional() @IsIn(STATUSES) status?: 'open' | 'closed';
  @IsOptional() @IsInt() @Min(1) @Max(100) limit: number = 20;
}
