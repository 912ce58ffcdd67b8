// Everything that serving requests depends on, opened in one place and passed down.

import type { Logger } from 'pino';
import { type Budget, createBudget } from '../budget/budget.ts';
import type { BudgetWarning } from '../budget/warnings.ts';
import { createWebhook } from '../budget/webhook.ts';
import type { ClientKey } from '../core/client-key.ts';
import type { Config } from '../core/config.ts';
import type { Tier } from '../core/model.ts';
import { createReaderProcess } from '../evidence/reader-process.ts';
import { loadRunners, type Runners } from '../evidence/shell/read.ts';
import { createSerialJobs, type SerialJobs } from '../lib/serial-jobs.ts';
import { type ConversationMemory, createMemory } from '../memory/snapshots.ts';
import { openTraces, type Traces } from '../monitoring/traces.ts';
import { loadRouter } from '../routing/router.ts';
import type { Router } from '../routing/types.ts';
import { openStore } from '../store/open.ts';
import type { Store } from '../store/store.ts';
import { type Connections, openConnections } from '../upstreams/transport/connections.ts';
import { type CircuitBreaker, createCircuitBreaker } from './circuit-breaker.ts';
import { type Clock, REAL_CLOCK } from './clock.ts';
import { createJudge, type Judge } from './judge.ts';
import { type CacheKeeper, createCacheKeeper } from './keep-warm/keeper.ts';
import { scopeMemory, scopeWorkStates } from './key-scope.ts';
import { createSentPrompts, type SentPrompts } from './sent-prompts.ts';
import { createWorkObserver, createWorkspaceResolver, resolveByName, type WorkObserver } from './work-observer.ts';

/**
 * What a server fixes for every request, whatever the client asks for. It is for a client that is not trusted, such as
 * an unattended agent, so such a server also gives out no records.
 */
export interface RequestOverrides {
  /** It replaces the client's model name. */
  tier: Tier | 'auto';
  /** No pin or fallback may leave these tiers. */
  allowedTiers: Tier[];
  /** These two replace the client's `x-tiergate-` headers of the same names. */
  workspace: string;
  skill?: string;
  /** Without a stage, the requests are routed and observed as a person's agent's are. */
  stage?: string;
  /** Keeps the server's conversation memory and work states apart from all others, as a client key's name does. */
  scope?: string;
}

export interface ServiceOptions {
  /** Replaces parts of the real clock. */
  clock?: Partial<Clock>;
  overrides?: RequestOverrides;
}

export interface Services {
  config: Config;
  log: Logger;
  clock: Clock;
  router: Router;
  runners: Runners;
  store: Store;
  budget: Budget;
  memory: ConversationMemory;
  connections: Connections;
  sentPrompts: SentPrompts;
  observer: WorkObserver;
  judge: Judge;
  breaker: CircuitBreaker;
  cacheKeeper: CacheKeeper;
  /** Work that no request waits for, such as reading a working tree. */
  background: SerialJobs;
  /** Absent unless traces are on. */
  traces?: Traces;
  /** The client key to which the memory and the work states here belong. */
  key?: ClientKey;
  /** The only tiers that the caller may use, if it may not use every model. */
  allowedTiers?: Tier[];
  overrides?: RequestOverrides;
  scopedTo(key: ClientKey): Services;
  /** The same open store, budget and connections under edited settings. If a file does not load, nothing changes. */
  reconfigure(config: Config, log: Logger): Promise<Services>;
  close(): Promise<void>;
}

async function loadFiles(config: Config): Promise<{ router: Router; runners: Runners }> {
  return { router: loadRouter(config), runners: await loadRunners(config.evidence.runners) };
}

export async function openServices(config: Config, log: Logger, options: ServiceOptions = {}): Promise<Services> {
  const { overrides } = options;
  const clock = { ...REAL_CLOCK, ...options.clock };
  const files = await loadFiles(config);
  // What is opened here outlives a reload, and logs and announces with the newest settings.
  let newest = { config, log };
  const warn = (message: string, id?: string) => newest.log.warn({ id }, message);
  const announce = async (warning: BudgetWarning) => createWebhook(newest.config)?.(warning);
  const store = await openStore(config.store);
  const budget = createBudget({ store, budgets: config.budgets, now: clock.now, warn, announce });
  const connections = openConnections(config);
  const sentPrompts = createSentPrompts();
  const memory = createMemory(store.memory);
  const resolveHere = createWorkspaceResolver(config);
  const background = createSerialJobs();
  const treeReader = createReaderProcess();
  const breaker = createCircuitBreaker(clock.monotonic, warn);
  const cacheKeeper = createCacheKeeper(() => current);
  const traces = await openTraces(config.tracing, warn);

  async function close(): Promise<void> {
    await cacheKeeper.close();
    await background.idle();
    treeReader.close();
    await connections.close();
    await budget.close();
    await store.close();
    await traces?.close();
  }

  async function reconfigure(edited: Config, editedLog: Logger): Promise<Services> {
    const reread = await loadFiles(edited);
    newest = { config: edited, log: editedLog };
    budget.setCaps(edited.budgets);
    current = assemble(newest, reread);
    return current;
  }

  function assemble({ config, log }: typeof newest, { router, runners }: typeof files): Services {
    const judge = createJudge({ config, log, budget, connections, sentPrompts, clock });
    const shared = {
      config,
      log,
      clock,
      router,
      runners,
      background,
      budget,
      connections,
      sentPrompts,
      judge,
      breaker,
      cacheKeeper,
      traces,
      overrides,
      scopedTo,
      reconfigure,
      close,
    };
    function scopedTo(key?: ClientKey): Services {
      const scope = overrides?.scope ?? key?.name;
      const own = scopeWorkStates(scope, store);
      // A client with a key must learn nothing about this machine's folders, and git must not run in a worker's.
      const resolve = key || overrides ? resolveByName : resolveHere;
      const trees = resolve === resolveByName ? undefined : { jobs: background, read: treeReader.read };
      return {
        ...shared,
        key,
        allowedTiers: overrides?.allowedTiers ?? key?.tiers,
        store: own,
        memory: scopeMemory(scope, memory),
        observer: createWorkObserver(config, { store: own, runners, resolve, trees, now: clock.now, warn }),
      };
    }
    return scopedTo();
  }
  let current = assemble(newest, files);
  return current;
}
