import type { Effort, Model, Provider, Tier } from './model.ts';
import type { Nanos } from './money.ts';
import type { Profile, RoutingRule } from './rule.ts';

export interface Catalogue {
  /** The shipped and the configured models, usable or not. */
  models: ReadonlyMap<string, Model>;
  /** Each tier's models, in the order of the settings. Empty in forwarding mode unless tiers are configured. */
  tierLists: Partial<Record<Tier, Model[]>>;
  /** The first of each list whose provider is usable, or failing that its first. */
  tiers: Partial<Record<Tier, Model>>;
  /** Models of each tier's class, for a request that none in its list can take. */
  substitutes: Partial<Record<Tier, Model[]>>;
  /**
   * A model for an id that is not listed: a newer model of a known family, or in forwarding mode any name at all.
   * Undefined for every other id.
   */
  unlisted(id: string): Model | undefined;
}

/** Every model that some tier lists, once. */
export function listServingModels({ tierLists }: Catalogue): Model[] {
  return [...new Map(Object.values(tierLists).flatMap((list) => list.map((model) => [model.id, model]))).values()];
}

/** The settings in force, after flags, variables, the file and the defaults have been merged and checked. */
export interface Config {
  home: string;
  /** What `~` stands for. */
  userHome: string;
  /** The file that was read, if there was one. */
  file?: string;
  mode: 'live' | 'preview' | 'forwarding';
  logLevel: string;
  server: {
    host: string;
    port: number;
    maxBodyBytes: number;
    upstreamTimeoutMs: number;
    /** How long requests in flight may take to finish once the server is told to stop. */
    shutdownMs: number;
    corsOrigin?: string;
    authToken?: string;
    trustProxyTlsTermination: boolean;
  };
  /** In forwarding mode, only the one upstream. */
  providers: Provider[];
  /** In preview mode, the values of `use` for which there is a key, each with the variable or setting that shows it. */
  otherUses: { use: string; sign: string }[];
  /** The HTTP proxy for upstreams that are not on loopback. An empty URL means no proxy. */
  corporateProxy: { httpProxy: string; httpsProxy: string; noProxy: string };
  /** The proxy of the `tiergate run` that this process is under. */
  runProxy?: { url: string; token: string };
  /** The process id of the Claude Code whose shell started this process. */
  agentPid?: number;
  catalogue: Catalogue;
  fallback: Record<'refusal' | 'error', Partial<Record<Tier, Tier>>>;
  /** An absent cap is no cap. */
  budgets: {
    daily?: Nanos;
    monthly?: Nanos;
    conversation?: Nanos;
    tierDaily: Partial<Record<Tier, Nanos>>;
    /** The store's calendar starts in this zone, and later follows it only if the settings name it. */
    timezone: string;
    timezoneIsSet?: boolean;
    /** Is sent a warning when a cap is nearly spent. The URL may itself be a secret. */
    webhook?: string;
    /** Set for a proxy that serves one run of an agent. */
    run?: { id: string; limit: Nanos };
    /** Set for all the runs of one trial, however often it is resumed. */
    trial?: { id: string; limit: Nanos };
    /** Set for all that one workspace's unattended loop does. */
    loop?: { id: string; daily: Nanos };
  };
  /** For each caller. Null is no limit, and an absent one depends on who calls. */
  limits: { concurrency?: number | null; requestsPerMinute?: number | null };
  routing: {
    routeModels: RegExp[];
    /** The limit on an agent's default effort. */
    maxEffort: Effort;
    /** The limit on an effort that a person or a rule chose. The two differ only while the setting is left out. */
    maxChosenEffort: Effort;
    fableColdTokens: number;
    /** Unset, the judge is on where it sends no words to a new party. */
    judge?: boolean;
    /** Absent if `rules` is a file of the user's. */
    profile?: Profile;
    /** The path of the rules file in force. */
    rules: string;
    extraRules: RoutingRule[];
  };
  /** For how long after a model last answered a conversation its prompt cache may be refreshed. */
  cache: { keepWarmMinutes: number };
  contracts: { enabled: boolean; dirs: string[] };
  /** `runners` are the user's files of further checks. */
  evidence: { enabled: boolean; runners: string[] };
  /** The unattended loop's sandbox: whether it is on, and the paths and loopback ports that it may also reach. */
  loop: { sandbox: boolean; read: string[]; ports: number[] };
  /** How full a usage window is, in percent, when each limit starts. Null turns one off. */
  subscription: Record<'balancedAtPercent' | 'thriftyAtPercent' | 'opusDecidesAtPercent', number | null>;
  adviser: { planEffort: Effort; reviewEffort: Effort };
  /** A threshold of null turns its guard off. */
  guards: { spawnChars: number | null; trackerTasks: number | null; closeEveryTurn: boolean };
  /** `variables` are all the OTEL_* ones, which may be another program's and may hold credentials. */
  tracing: { enabled?: boolean; endpoint?: string; variables: Record<string, string> };
  /**
   * A SQLite file, or a PostgreSQL URL, which may hold a password. While PostgreSQL is down, costs are kept in `home`.
   */
  store: ({ path: string } | { url: string }) & { home?: string; retentionDays: number };
}

/** What hooks and the work state's commands need. */
export type WorkConfig = Pick<Config, 'budgets' | 'evidence' | 'guards' | 'store'>;

/** The providers that can be called, and those that a tier names although they lack a key. */
export function listProvidersInUse({ providers, catalogue }: Config): Provider[] {
  const ofTiers = listServingModels(catalogue).map(({ provider }) => provider.name);
  return providers.filter(({ name, usable }) => usable || ofTiers.includes(name));
}
