// Keeps keys out of what the editor shows. A key may be cut between two chunks, so the last word is held back.
import { Module, OnText, Service } from 'ferrule';

const mask = (text: string) => text.replace(/\b(sk-|ghp_|AKIA)[\w-]*/g, '[redacted]');

@Service()
class Redactor {
  @OnText({ kinds: ['message', 'thought', 'terminal'] })
  async *redact(chunks: AsyncIterable<string>) {
    let held = '';
    for await (const chunk of chunks) {
      const lastWord = chunk.search(/[^\w-][\w-]*$/) + 1;
      if (lastWord > 0) yield mask(held + chunk.slice(0, lastWord));
      held = (lastWord > 0 ? '' : held) + chunk.slice(lastWord);
    }
    yield mask(held);
  }
}

@Module({ name: 'redaction', version: '1.0.0', providers: [Redactor] })
export default class RedactionModule {}
