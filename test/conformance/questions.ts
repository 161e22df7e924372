import { IsBoolean, IsIn, IsInt, IsNumber, IsOptional, IsString } from 'class-validator';
import { type Context, Describe, NoInput, Prompt, Service, Tool } from 'ferrule';

class PromptText {
  @IsString() prompt!: string;
}

class Message {
  @IsString() message!: string;
}

class Account {
  @Describe("User's response") @IsString() username!: string;
  @Describe("User's email address") @IsString() email!: string;
}

class Defaults {
  @IsOptional() @IsString() name: string = 'John Doe';
  @IsOptional() @IsInt() age: number = 30;
  @IsOptional() @IsNumber() score: number = 95.5;
  @IsOptional() @IsIn(['active', 'inactive', 'pending']) status: string = 'active';
  @IsOptional() @IsBoolean() verified: boolean = true;
}

class Name {
  @IsString() name!: string;
}

class Color {
  @IsString() color!: string;
}

class Consent {
  @IsBoolean() ok!: boolean;
}

class Background {
  @IsString() context!: string;
}

const OPTIONS = ['option1', 'option2', 'option3'];
const titled = (noun: string) =>
  ['First', 'Second', 'Third'].map((rank, at) => ({ const: `value${at + 1}`, title: `${rank} ${noun}` }));

const ENUMS = {
  type: 'object',
  properties: {
    untitledSingle: { type: 'string', enum: OPTIONS },
    titledSingle: { type: 'string', oneOf: titled('Option') },
    legacyEnum: {
      type: 'string',
      enum: ['opt1', 'opt2', 'opt3'],
      enumNames: ['Option One', 'Option Two', 'Option Three'],
    },
    untitledMulti: { type: 'array', items: { type: 'string', enum: OPTIONS } },
    titledMulti: { type: 'array', items: { anyOf: titled('Choice') } },
  },
};

async function askModel(ctx: Context, text: string, maxTokens: number, key?: string) {
  const messages = [{ role: 'user' as const, content: { type: 'text' as const, text } }];
  const { content } = await ctx.sample({ messages, maxTokens }, { key });
  return [content].flat().map((block) => (block.type === 'text' ? block.text : ''));
}

const report = ({ action, value }: { action: string; value?: unknown }) =>
  `Elicitation completed: action=${action}, content=${JSON.stringify(value ?? {})}`;

/** Questions. No method here knows which era its client belongs to. */
@Service()
export class QuestionScenarios {
  @Tool({ description: 'Asks the model' })
  async test_sampling({ prompt }: PromptText, ctx: Context) {
    return `LLM response: ${await askModel(ctx, prompt, 100)}`;
  }

  @Tool({ description: 'Asks the user' })
  async test_elicitation({ message }: Message, ctx: Context) {
    return `User response: ${JSON.stringify(await ctx.elicit(Account, message))}`;
  }

  @Tool({ description: 'Asks with defaults' })
  async test_elicitation_sep1034_defaults(_: NoInput, ctx: Context) {
    return report(await ctx.elicit(Defaults, 'Review the defaults'));
  }

  @Tool({ description: 'Asks with each kind of enum' })
  async test_elicitation_sep1330_enums(_: NoInput, ctx: Context) {
    return report(await ctx.elicit(ENUMS, 'Choose'));
  }

  @Tool({ description: 'Asks for a name' })
  @Tool({ name: 'test_streaming_elicitation', description: 'Asks for a name' })
  async test_input_required_result_elicitation(_: NoInput, ctx: Context) {
    const { value } = await ctx.elicit(Name, 'What is your name?', { key: 'user_name' });
    return `Hello, ${value?.name ?? 'stranger'}!`;
  }

  @Tool({ description: 'Asks the model for a capital' })
  @Tool({ name: 'test_missing_capability', description: 'Needs sampling' })
  async test_input_required_result_sampling(_: NoInput, ctx: Context) {
    return (await askModel(ctx, 'What is the capital of France?', 100, 'capital_question')).join('');
  }

  @Tool({ description: 'Asks for the roots' })
  async test_input_required_result_list_roots(_: NoInput, ctx: Context) {
    return `Roots: ${(await ctx.roots({ key: 'client_roots' })).map(({ uri }) => uri)}`;
  }

  @Tool({ description: 'Keeps a value between rounds' })
  @Tool({ name: 'test_input_required_result_tampered_state', description: 'Keeps a value between rounds' })
  async test_input_required_result_request_state(_: NoInput, ctx: Context) {
    let isFresh = false;
    await ctx.once('first round', () => (isFresh = true));
    await ctx.elicit(Consent, 'Please confirm', { key: 'confirm' });
    return isFresh ? 'The state was lost.' : 'state-ok';
  }

  @Tool({ description: 'Asks three questions at once' })
  test_input_required_result_multiple_inputs(_: NoInput, ctx: Context) {
    return Promise.all([
      ctx.elicit(Name, 'What is your name?', { key: 'user_name' }),
      askModel(ctx, 'Generate a greeting', 50, 'greeting'),
      ctx.roots({ key: 'client_roots' }),
    ]);
  }

  @Tool({ description: 'Asks two questions in turn' })
  async test_input_required_result_multi_round(_: NoInput, ctx: Context) {
    const first = await ctx.elicit(Name, 'Step 1: What is your name?', { key: 'step1' });
    const second = await ctx.elicit(Color, 'Step 2: What is your favorite color?', { key: 'step2' });
    return `${first.value?.name} likes ${second.value?.color}.`;
  }

  @Tool({ description: 'Asks whoever can be asked' })
  test_input_required_result_capabilities(_: NoInput, ctx: Context) {
    const { elicitation, sampling } = ctx.clientCapabilities;
    return Promise.all([elicitation && ctx.elicit(Name, 'Your name?'), sampling && askModel(ctx, 'A name?', 50)]);
  }

  @Prompt({ description: 'Asks for its context' })
  async test_input_required_result_prompt(_: NoInput, ctx: Context) {
    const { value } = await ctx.elicit(Background, 'What context should the prompt use?', { key: 'user_context' });
    return `Use this context: ${value?.context}`;
  }
}
