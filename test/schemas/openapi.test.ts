// The OpenAPI description, held to the routes that exist and the replies that they give.

import { readFileSync } from 'node:fs';
import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { Hono } from 'hono';
import supertest from 'supertest';
import { expect, onTestFinished, test, vi } from 'vitest';
import { EFFORTS, TIERS } from '../../src/core/model.ts';
import { TURN_KINDS } from '../../src/core/turn.ts';
import { EVIDENCE_KINDS, PHASES } from '../../src/core/work.ts';
import { shippedPath, VERSION } from '../../src/lib/package.ts';
import { DIMENSIONS } from '../../src/reports/dimensions.ts';
import { addKey, TOKEN, WITH_TOKEN } from '../client-keys/support.ts';
import { agentIn, fillLoop, planAndBuild } from '../dashboard/traffic.ts';
import { startProxy } from '../support/proxy.ts';

const text = readFileSync(shippedPath('dist', 'schemas', 'openapi.json'), 'utf8');
const description = JSON.parse(text);
const operations = Object.entries(description.paths).flatMap(([path, item]) =>
  Object.keys(item).map((method) => `${method.toUpperCase()} ${path}`),
);

/** Clients must put up with new fields, but here one that is not described is a fault. */
const closed = JSON.parse(text, (_, value) =>
  value?.type === 'object' && value.properties ? { additionalProperties: false, ...value } : value,
);
const ajv = addFormats(new Ajv2020({ allowUnionTypes: true }).addVocabulary(['components']));

function expectDescribed(method, path, reply, status) {
  const { responses } = closed.paths[path.split('?')[0]][method];
  const { content } = responses[reply.status] ?? closed.components.responses[responses.default.$ref.split('/').at(-1)];
  const { type } = reply;
  const body = type === 'application/json' ? reply.body : reply.text;
  expect(reply.status, path).toBe(status);
  content[type].validate ??= ajv.compile({ ...content[type].schema, components: closed.components });
  content[type].validate(body);
  expect(content[type].validate.errors, path).toBeNull();
  return body;
}

function asker(proxy, headers = {}) {
  return async (path, status = 200, body = undefined) => {
    const method = body ? 'post' : 'get';
    const reply = await supertest(proxy.url)[method](path).set(headers).send(body);
    return expectDescribed(method, path, reply, status);
  };
}

const askEach = (ask) =>
  Promise.all(
    operations.map((operation) => {
      const [method, path] = operation.split(' ');
      return ask(
        `${path}?workspace=/srv/app&conversation=checkout`,
        200,
        method === 'POST' ? { text: 'Plan the migration' } : undefined,
      );
    }),
  );

test('it is valid OpenAPI 3.1, with the choices that the code has', async () => {
  expect(await new Validator().validate(text)).toEqual({ valid: true });
  const { Tier, Effort, Dimension, Status, Check, Request } = description.components.schemas;
  const described = [Tier, Effort, Dimension, Status.properties.phase, Check.properties.kind, Request.properties.turn];
  const known = [TIERS, EFFORTS, DIMENSIONS, PHASES, EVIDENCE_KINDS, TURN_KINDS];
  expect(described.map((shape) => shape.enum.toSorted())).toEqual(known.map((choices) => choices.toSorted()));
});

test('it is served, and describes every route of our own', async () => {
  // Each app that mounts another is seen here, with its table of routes.
  const mounting = vi.spyOn(Hono.prototype, 'route');
  onTestFinished(() => mounting.mockRestore());
  const proxy = await startProxy();
  const routes = mounting.mock.contexts.flatMap((app) => app.routes).map(({ method, path }) => `${method} ${path}`);
  const own = routes.filter((route) => / \/(tiergate|metrics|(v1\/)?health)/.test(route));
  expect(new Set(operations)).toEqual(new Set(own));
  expect(await proxy.get('/tiergate/openapi.json')).toEqual(description);
  expect(description.info.version).toBe(VERSION);
});

test('replies match it before any traffic, and in preview mode', async () => {
  const proxy = await startProxy({ env: { ANTHROPIC_API_KEY: undefined } });
  await askEach(asker(proxy));
  await agentIn(proxy, '/srv/app', 'first').say('Plan this');
  await askEach(asker(proxy));
});

test('replies match it after real work, for the operator and for a key, as do errors', async () => {
  const proxy = await startProxy({ env: WITH_TOKEN, settings: { budgets: { conversationUsd: 9 } } });
  const operator = { authorization: `Bearer ${TOKEN}` };
  const key = await addKey(proxy, 'ci');
  await planAndBuild(proxy, agentIn(proxy, '/srv/app', 'checkout', { headers: operator }));
  proxy.claude.next({ status: 400, error: 'no' });
  await agentIn(proxy, '/srv/app', 'pinned', { headers: key.headers }).say('tier:opus hello');
  await fillLoop(proxy, '/srv/app', { item: 'Fix the flaky test', skill: 'fix', goal: 'tests-pass' });

  const ask = asker(proxy, operator);
  await askEach(ask);
  const attempts = (await ask('/tiergate/requests?limit=100')).flatMap((request) => request.attempts);
  expect(new Set(attempts.map(({ outcome }) => outcome))).toEqual(new Set(['ok', 'refused', 'failed']));
  expect(await ask('/tiergate/overview')).toMatchObject({
    workspaces: [{ status: { edits: [{}, {}], checks: [{}] } }],
    loops: [{ queue: [{}], trust: [{}], goals: [{}] }],
  });
  for (const by of DIMENSIONS) await ask(`/tiergate/cost?since=7d&by=${by}`);
  await ask('/tiergate/trend?days=92&keyName=ci');
  await asker(proxy, key.headers)('/tiergate/overview');
  await asker(proxy)('/health');

  await ask('/tiergate/trend?days=93', 400);
  await ask('/tiergate/requests?limit=100001', 400);
  await ask('/tiergate/route', 400, { text: ' ' });
  await asker(proxy)('/tiergate/cost', 401);
  await asker(proxy, { 'anthropic-version': '2023-06-01' })('/tiergate/cost', 401);
  await asker(proxy, key.headers)('/metrics', 403);
});
