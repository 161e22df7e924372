// @rekog/mcp-nest, with the decorators applied as tsc would emit them. Variant "session": statefulMode.
/* eslint-disable @typescript-eslint/no-extraneous-class -- the decorators are applied by calls below */
import 'reflect-metadata';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Ctx, Payload } from '@nestjs/microservices';
import { McpController, McpStrategy, StdioTransport, StreamableHttpTransport, Tool } from '@rekog/mcp-nest';
import { createRequire } from 'node:module';
import {
  HAS_ROWS,
  HTTP,
  ISSUER,
  PORT,
  VARIANT,
  description,
  info,
  rowsSchema,
  structured,
  text,
  zodSchemas,
} from './common.mjs';
import { rows, rowsAsJson, sum } from './work.mjs';
const { z } = createRequire(import.meta.url)('zod'); // the CommonJS copy, which mcp-nest loads anyway
const s = zodSchemas(z);
class Tools {}
function tool(name, options, method) {
  const p = Tools.prototype;
  p[name] = method;
  Reflect.defineMetadata('design:paramtypes', [Object, Object], p, name);
  Payload()(p, name, 0);
  Ctx()(p, name, 1);
  Object.defineProperty(
    p,
    name,
    Reflect.decorate([Tool({ name, description, ...options })], p, name, Object.getOwnPropertyDescriptor(p, name)),
  );
}
if (HAS_ROWS) {
  tool('rows', { parameters: z.object({}) }, async () => structured({ rows }));
  tool('typed_rows', { parameters: z.object({}), outputSchema: rowsSchema(z) }, async () => ({ rows: rowsAsJson() }));
} else {
  tool('echo', { parameters: s.echo }, async ({ message }) => text(message));
  tool('order', { parameters: s.order, outputSchema: s.out }, async (a) => sum(a));
  tool('progress', { parameters: s.progress }, async ({ steps }, ctx) => {
    for (let i = 1; i <= steps; i++) await ctx.reportProgress({ progress: i, total: steps });
    return text('done');
  });
  for (const [name, parameters] of s.fillers) tool(name, { parameters }, async () => text('ok'));
}
McpController()(Tools);
class App {}
Module({ controllers: [Tools] })(App);
const mcp = new McpStrategy({
  ...info,
  transports: [
    HTTP
      ? new StreamableHttpTransport({ statefulMode: VARIANT.includes('session'), enableJsonResponse: true })
      : new StdioTransport(),
  ],
});
if (HTTP) {
  const app = await NestFactory.create(App, { logger: false });
  if (ISSUER) {
    const { signIn } = await import('./sign-in.mjs');
    app.use(async (req, res, next) => (await signIn(req, res)) && next());
  }
  mcp.setHttpAdapter(app.getHttpAdapter());
  app.connectMicroservice({ strategy: mcp });
  await app.startAllMicroservices();
  await app.listen(PORT, '127.0.0.1');
} else await (await NestFactory.createMicroservice(App, { strategy: mcp, logger: false })).listen();
