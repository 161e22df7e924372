import { Type } from 'class-transformer';
import {
  IsBoolean,
  IsInt,
  IsOptional,
  IsString,
  Max,
  MaxLength,
  Min,
  ValidateBy,
  ValidateNested,
} from 'class-validator';
import { Describe } from 'ferrule';
import { isNotePath } from './note-store.js';

const IsNotePath = () =>
  ValidateBy({
    name: 'isNotePath',
    validator: {
      validate: (value) => typeof value === 'string' && isNotePath(value),
      defaultMessage: () => '$property must be like ideas/garden.md: relative, and with no name that starts with a dot',
    },
  });

/** Names one note. */
export class NoteRef {
  @Describe('Its path in the notes folder, such as ideas/garden.md')
  @IsNotePath()
  @MaxLength(255)
  @IsString()
  path!: string;
}

/** A note to save. */
export class WriteInput extends NoteRef {
  @Describe('The whole note, in Markdown') @IsString() text!: string;
  @Describe('Replace the note if it exists') @IsOptional() @IsBoolean() overwrite: boolean = false;
}

/** What to look for. */
export class SearchInput {
  @Describe('Words that must all be in the text or the path. Leave it out to list every note.')
  @IsOptional()
  @MaxLength(200)
  @IsString()
  query: string = '';

  @IsOptional() @IsInt() @Min(1) @Max(100) limit: number = 20;
}

/** A note that was found. */
export class Hit {
  @IsString() path!: string;
  @Describe('The first line that has one of the words') @IsString() excerpt!: string;
}

/** What a search found. */
export class SearchResult {
  @ValidateNested({ each: true }) @Type(() => Hit) hits!: Hit[];
  @Describe('How many notes match, those past the limit included') @IsInt() total!: number;
  @Describe('Why some notes could not be searched') @IsString({ each: true }) skipped!: string[];
}
