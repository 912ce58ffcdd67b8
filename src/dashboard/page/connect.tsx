// How to send an agent's traffic here.
import type { Overview } from '../overview.ts';
import type { ApiAccess } from './api.ts';
import { Command, Panel } from './components.tsx';

/** Filled in from the registry of agents by scripts/bundle-dashboard.js. */
declare const AGENT_IDS: string[];

interface ConnectProps {
  overview: Overview;
  access: ApiAccess;
  /** Whether any request is on record. */
  hasTraffic: boolean;
}

export function Connect({ overview, access, hasTraffic }: ConnectProps) {
  const key = overview.caller || access.keyName;
  const hasToken = access.token !== undefined;
  const soFar = overview.rejections.length > 0 ? 'No request has been served yet.' : 'No request has come yet.';
  const url = new URL('.', location.href).href.slice(0, -1);
  const token = key ? 'YOUR_CLIENT_KEY' : hasToken ? '"$TIERGATE_PROXY_AUTH_TOKEN"' : 'unused';
  // With no tiers to route to, the upstream would be asked for a model called "auto".
  const model = overview.tiers.length > 0 ? 'auto' : 'YOUR_MODEL';
  const body = JSON.stringify({ model, messages: [{ role: 'user', content: 'Plan the move to Postgres' }] });
  const header = hasToken ? ` -H "authorization: Bearer ${token.replaceAll('"', '')}"` : '';
  const [firstAgent, ...otherAgents] = AGENT_IDS;
  const ways = [
    ['Claude Code', `ANTHROPIC_BASE_URL=${url} ANTHROPIC_AUTH_TOKEN=${token} claude --model ${model}`],
    [`Any OpenAI client, with the model "${model}"`, `export OPENAI_BASE_URL=${url}/v1 OPENAI_API_KEY=${token}`],
    ['Just one request', `curl ${url}/v1/chat/completions${header} -d '${body}'`],
    ...(key
      ? []
      : [
          [
            `On this server's machine, with no set-up (also ${otherAgents.join(', ')})`,
            `tiergate run -- ${firstAgent}`,
          ] as const,
        ]),
  ] as const;
  return (
    <Panel id="connect" title="Connect an agent">
      <p class="lead">
        {!hasTraffic && `${soFar} `}Start an agent in one of these ways, and each of its turns is explained here.
        {key && ` In place of YOUR_CLIENT_KEY, put the secret of the key ${key}.`}
      </p>
      <ul class="ways">
        {ways.map(([label, text]) => (
          <li key={label}>
            <h3>{label}</h3>
            <Command label={label} text={text} />
          </li>
        ))}
      </ul>
    </Panel>
  );
}
