import { join } from 'node:path';
import { type AgentInstaller, type DesiredSettings, type InstallContext, toSetEntries } from '../shared/install.ts';
import { buildMcpCommand, buildMcpEntry } from '../shared/install-mcp.ts';
import {
  AUTO_MODEL,
  buildPluginStub,
  buildSkillFiles,
  PLACEHOLDER_KEY,
  resolveFolder,
} from '../shared/install-parts.ts';
import { PROVIDER_NAME } from '../shared/launch.ts';
import { COMPAT } from './launch.ts';

function buildProxySettings({ folder, proxy, limits }: InstallContext): DesiredSettings[] {
  if (!proxy) return [];
  const provider = {
    baseUrl: `${proxy.url}/v1`,
    api: 'openai-completions',
    apiKey: proxy.tokenVariable ? `$${proxy.tokenVariable}` : PLACEHOLDER_KEY,
    compat: COMPAT,
    models: [
      {
        id: AUTO_MODEL,
        reasoning: true,
        input: ['text', 'image'],
        contextWindow: limits.context,
        maxTokens: limits.output,
      },
    ],
  };
  const defaults = { defaultProvider: PROVIDER_NAME, defaultModel: AUTO_MODEL };
  return [
    {
      path: join(folder, 'models.json'),
      format: 'json',
      entries: toSetEntries({ providers: { [PROVIDER_NAME]: provider } }),
    },
    { path: join(folder, 'settings.json'), format: 'json', entries: toSetEntries(defaults) },
  ];
}

/** Without `direct`, pi would switch on its code mode, and offer the tools only there. */
function buildMcpSettings({ folder, self }: InstallContext): DesiredSettings {
  const entries = [buildMcpEntry('mcpServers', { ...buildMcpCommand(self), exposure: 'direct' })];
  return { path: join(folder, 'mcp.json'), format: 'json', entries };
}

const routingPlugin = { minVersion: '1.10.0' };
const ROUTE_NOTE = `It routes in pi ${routingPlugin.minVersion} or later, in sessions whose default model is Anthropic's. All use counts as billed.`;

export const installer: AgentInstaller = {
  routingPlugin,
  findFolder: resolveFolder('PI_CODING_AGENT_DIR', '~/.pi/agent'),
  buildConfig: (context) => ({
    settings: [buildMcpSettings(context), ...buildProxySettings(context)],
    files: [buildPluginStub(context, 'extensions'), ...buildSkillFiles(context)],
    notes: context.route && !context.proxy ? [ROUTE_NOTE] : [],
  }),
};
