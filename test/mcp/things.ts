import { IsBoolean, IsIn, IsString } from 'class-validator';
import { Complete, type Context, ListResources, Prompt, Resource, Service, Tool } from 'ferrule';
import { start } from '../support/apps.js';
import { LEGACY } from '../support/mcp-messages.js';
import { until } from '../support/waiting.js';

class Trip {
  @IsString() country!: string;
  @IsString() city!: string;
  @IsIn(['Train', 'tram', 'bus']) by!: string;
  @IsBoolean() back!: boolean;
}

export class Id {
  @IsString() id!: string;
}

@Service()
export class Things {
  @Tool() read() {}
  @Tool() write() {}
  @Tool() erase() {}

  @Resource('fixed://1')
  @Resource('fixed://2')
  @Resource('fixed://3')
  fixed() {
    return 'Fixed.';
  }

  @Resource('row://{id}', { mimeType: 'text/csv' })
  row({ id }: Id) {
    return id;
  }

  @ListResources('row://{id}')
  rows({ cursor = '0' }: { cursor?: string }) {
    return { resources: [{ uri: `row://${cursor}`, name: cursor }], nextCursor: cursor === '0' ? '1' : undefined };
  }

  @Complete('row://{id}', 'id')
  ids() {
    return Array.from({ length: 150 }, (_, at) => String(at));
  }

  @Prompt()
  trip({ city }: Trip) {
    return city;
  }

  @Complete('trip', 'city')
  cities(typed: string, _ctx: Context, { country }: Record<string, string>) {
    return [`${typed} in ${country}`];
  }
}

/** An app whose client hears of changes to tools, and of updates to one resource. */
export async function hearing(protocolVersion: string) {
  const app = await start([Things], { protocolVersion });
  if (protocolVersion === LEGACY) await app.request('resources/subscribe', { uri: 'row://1' });
  else {
    const notifications = { toolsListChanged: true, resourceSubscriptions: ['row://1'] };
    void app.request('subscriptions/listen', { notifications });
    await until(() => app.notifications.pop());
  }
  return app;
}
