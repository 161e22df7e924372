// A shop and a CRM to try the gateway with. Each keeps its data in memory, and wants a key of its own.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { IsString } from 'class-validator';
import { createServer, Module, Service, Tool } from 'ferrule';

async function startShop(key: string) {
  const orders = ['Ada', 'Grace'].map((customer, index) => ({ id: index + 1, customer, status: 'paid' }));
  const server = createHttpServer(({ method, url = '', headers }, response) => {
    const reply = (status: number, body: object) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (headers.authorization !== `Bearer ${key}`) return reply(401, { error: 'Wrong key' });

    const { pathname, searchParams } = new URL(url, 'http://shop');
    const wanted = searchParams.get('status');
    if (method === 'GET' && pathname === '/orders')
      return reply(200, { orders: orders.filter(({ status }) => !wanted || status === wanted) });
    const order = orders.find(({ id }) => method === 'POST' && pathname === `/orders/${id}/refund`);
    if (!order) return reply(404, { error: 'No such order' });
    order.status = 'refunded';
    return reply(200, order);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

class Customer {
  @IsString() name!: string;
}

@Service()
class Customers {
  private readonly names = ['Ada', 'Grace'];

  @Tool({ description: 'List the customers', annotations: { readOnlyHint: true } })
  customers() {
    return this.names.join(', ');
  }

  @Tool({ description: 'Add a customer' })
  add({ name }: Customer) {
    this.names.push(name);
    return `Added ${name}.`;
  }
}

@Module({ name: 'crm', providers: [Customers] })
class CrmModule {}

/** Starts both on loopback. */
export async function startStandIns() {
  const [shopKey, crmKey] = [randomUUID(), randomUUID()];
  const shop = await startShop(shopKey);
  const crm = createServer(CrmModule, {
    auth: { verify: (key) => (key === crmKey ? { subject: 'gateway' } : undefined) },
  });
  const { url: crmUrl } = await crm.listen({ port: 0 });
  const close = async () => {
    shop.server.close().closeAllConnections();
    await crm.close();
  };
  return { settings: { shopUrl: shop.url, shopKey, crmUrl, crmKey }, crm, close };
}
