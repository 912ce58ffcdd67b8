// What the reporting commands print, over HTTP.

import { readFile } from 'node:fs/promises';
import { type Context, Hono } from 'hono';
import { formatSessionLine } from '../src/core/session-line.ts';
import { buildOverview } from '../src/dashboard/overview.ts';
import { spark } from '../src/evidence/spark.ts';
import { buildStatus } from '../src/evidence/status.ts';
import type { Services } from '../src/gateway/services.ts';
import { RequestError } from '../src/lib/errors.ts';
import { shippedPath } from '../src/lib/package.ts';
import { listConversations } from '../src/reports/conversations.ts';
import { buildCostReport, readRequestLog } from '../src/reports/cost.ts';
import { buildOutcomeReport } from '../src/reports/outcomes.ts';
import { readSessionSummary } from '../src/reports/session.ts';
import { buildSpendTrend } from '../src/reports/trend.ts';
import { classifyIfConfident } from '../src/routing/classifier/classify.ts';
import { explainRoute } from '../src/routing/router.ts';
import { writeExtraRule } from '../src/routing/write-rule.ts';
import type { SettingsStatus } from '../src/store/servers.ts';
import { readJson } from './body.ts';
import type { RouteEnv } from './context.ts';

/** The services for the records that a request asks about: the caller's own, unless the operator names a key. */
async function resolveScope(c: Context<RouteEnv>): Promise<Services> {
  const services = c.get('services');
  if (services.overrides) throw new RequestError(403, 'This proxy only calls models, and gives out no records.');
  // Not `key`, which is where Gemini's clients put their secret.
  const name = c.req.query('keyName');
  if (name === undefined || name === services.key?.name) return services;
  if (services.key || !services.config.server.authToken) {
    throw new RequestError(403, "Only the operator may ask about another's key. Use TIERGATE_PROXY_AUTH_TOKEN.");
  }
  const key = (await services.store.keys()).find((each) => each.name === name);
  if (!key) throw new RequestError(400, '`keyName` names no client key. `tiergate keys list` shows the names.');
  return services.scopedTo(key);
}

/** Ledgers are left out: only the commands read them. */
async function inspectRequestedWorkspace(c: Context<RouteEnv>) {
  const { observer, clock, key } = await resolveScope(c);
  const named = c.req.query('workspace') ?? (key ? undefined : process.cwd());
  if (named === undefined) throw new RequestError(400, "Name the key's workspace, as in ?workspace=/home/me/app.");
  const workspace = observer.resolve(named).key;
  return { workspace, ...(await observer.inspect(workspace)), now: clock.now() };
}

export function reportRoutes(settingsStatus: () => SettingsStatus): Hono<RouteEnv> {
  return new Hono<RouteEnv>()
    .post('/route', async (c) => {
      const { config, router, key } = await resolveScope(c);
      const { text } = await readJson(c.env.incoming, config.server.maxBodyBytes);
      if (typeof text === 'string' && text.trim() !== '')
        return c.json(explainRoute(router, text, { allowedTiers: key?.tiers }));
      throw new RequestError(400, '`text` must be the words to route, as in {"text": "plan the migration"}.');
    })
    .get('/cost', async (c) => {
      const { config, store, budget, clock, key } = await resolveScope(c);
      const sources = { store, budget, catalogue: config.catalogue, now: clock.now };
      const { since, until, by, against, misses } = c.req.query();
      return c.json(await buildCostReport(sources, { since, until, by, against, misses, key: key?.name }));
    })
    .get('/outcomes', async (c) => {
      const { store, budget, clock, router, key, background } = await resolveScope(c);
      await background.idle();
      const sources = { store, budget, now: clock.now, writeRule: writeExtraRule.bind(null, router) };
      const { since, until } = c.req.query();
      return c.json(await buildOutcomeReport(sources, { since, until, key: key?.name }));
    })
    .get('/trend', async (c) => {
      const { budget, store, clock, key } = await resolveScope(c);
      const days = Number(c.req.query('days') ?? 1);
      return c.json(
        await buildSpendTrend(store, { days, key: key?.name, calendar: await budget.calendar(), now: clock.now() }),
      );
    })
    .get('/overview', async (c) =>
      c.json(await buildOverview(await resolveScope(c), settingsStatus(), c.get('services').key)),
    )
    .get('/status', async (c) => {
      const { workspace, now, ...work } = await inspectRequestedWorkspace(c);
      return c.json(buildStatus(workspace, work, now));
    })
    .get('/spark', async (c) => {
      const { state, now } = await inspectRequestedWorkspace(c);
      return c.json(spark(state, { now, intent: classifyIfConfident(c.req.query('text')) }));
    })
    .get('/session', async (c) => {
      const { store, key } = await resolveScope(c);
      const conversation = c.req.query('conversation');
      if (!conversation) throw new RequestError(400, "Give the agent's session id, as in ?conversation=ID.");
      const summary = await readSessionSummary(store, { conversation, key: key?.name });
      return c.json({ line: summary ? formatSessionLine(summary) : null });
    })
    .get('/openapi.json', async (c) => {
      const description = await readFile(shippedPath('dist', 'schemas', 'openapi.json'), 'utf8');
      return c.body(description, 200, { 'content-type': 'application/json' });
    })
    .get('/conversations', async (c) => {
      const { store, budget, clock, key } = await resolveScope(c);
      const { conversation, search, until, limit } = c.req.query();
      const query = { conversation, search, until, limit: limit === undefined ? undefined : Number(limit) };
      const sources = { store, calendar: await budget.calendar(), now: clock.now() };
      return c.json(await listConversations(sources, { ...query, key: key?.name }));
    })
    .get('/requests', async (c) => {
      const { store, key, background } = await resolveScope(c);
      await background.idle();
      const { limit, conversation } = c.req.query();
      const filter = { limit: limit === undefined ? undefined : Number(limit), conversation, key: key?.name };
      return c.json(await readRequestLog(store, filter));
    });
}
