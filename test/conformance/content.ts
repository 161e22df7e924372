import { IsString } from 'class-validator';
import { Complete, Content, Describe, Prompt, Resource, Service, Tool } from 'ferrule';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';
const WAV = 'UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=';

class Id {
  @IsString() id!: string;
}

class TwoArguments {
  @Describe('First test argument') @IsString() arg1!: string;
  @Describe('Second test argument') @IsString() arg2!: string;
}

class Embedding {
  @Describe('URI of the resource to embed') @IsString() resourceUri!: string;
}

/** Every kind of content, from tools, resources and prompts. */
@Service()
export class ContentScenarios {
  @Tool({ description: 'Returns text' })
  test_simple_text() {
    return 'This is a simple text response for testing.';
  }

  @Tool({ description: 'Returns an image' })
  test_image_content() {
    return Content.image(PNG, 'image/png');
  }

  @Tool({ description: 'Returns audio' })
  test_audio_content() {
    return Content.audio(WAV, 'audio/wav');
  }

  @Tool({ description: 'Returns a resource' })
  test_embedded_resource() {
    const text = 'This is an embedded resource content.';
    return Content.resource({ uri: 'test://embedded-resource', mimeType: 'text/plain', text });
  }

  @Tool({ description: 'Returns text, an image and a resource' })
  test_multiple_content_types() {
    const text = JSON.stringify({ test: 'data', value: 123 });
    return [
      'Multiple content types test:',
      Content.image(PNG, 'image/png'),
      Content.resource({ uri: 'test://mixed-content-resource', mimeType: 'application/json', text }),
    ];
  }

  @Resource('test://static-text', { description: 'Text' })
  text() {
    return 'This is the content of the static text resource.';
  }

  @Resource('test://static-binary', { description: 'Bytes', mimeType: 'image/png' })
  binary() {
    return Buffer.from(PNG, 'base64');
  }

  @Resource('test://watched-resource', { description: 'Something to subscribe to' })
  watched() {
    return 'Watched.';
  }

  @Resource('test://template/{id}/data', { description: 'Data by id' })
  data({ id }: Id) {
    return { id, templateTest: true, data: `Data for ID: ${id}` };
  }

  @Prompt({ description: 'Takes no arguments' })
  test_simple_prompt() {
    return 'This is a simple prompt for testing.';
  }

  @Prompt({ description: 'Takes two arguments' })
  test_prompt_with_arguments({ arg1, arg2 }: TwoArguments) {
    return `Prompt with arguments: arg1='${arg1}', arg2='${arg2}'`;
  }

  @Complete('test_prompt_with_arguments', 'arg1')
  words(typed: string) {
    return ['paris', 'park', 'party', 'test'].filter((word) => word.startsWith(typed));
  }

  @Prompt({ description: 'Embeds a resource' })
  test_prompt_with_embedded_resource({ resourceUri: uri }: Embedding) {
    return [
      Content.resource({ uri, mimeType: 'text/plain', text: 'Embedded resource content for testing.' }),
      'Please process the embedded resource above.',
    ];
  }

  @Prompt({ description: 'Shows an image' })
  test_prompt_with_image() {
    return [Content.image(PNG, 'image/png'), 'Please analyze the image above.'];
  }
}
