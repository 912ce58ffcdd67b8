// The plugin that holds the mod. Claude Code runs a mod only from the plugin's own folder, so its files are copies.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { shippedPath, VERSION } from '../../lib/package.ts';
import { type DesiredFile, type RoutingPlugin, type SelfCommand, SIGNATURE } from '../shared/install.ts';

const toJson = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;

function buildModFiles(folder: string, self: SelfCommand): DesiredFile[] {
  const compiled = shippedPath('dist', 'src', 'agents', 'claude-code', 'mod');
  const modules = readdirSync(compiled).filter((name) => name.endsWith('.js'));
  const manifest = { name: 'tiergate', version: VERSION, description: 'Sends each turn to the right tier of model.' };
  const entry = `// ${SIGNATURE}. \`tiergate install claude --no-route\` removes it.
import { addHooks } from './hooks.js';

const self = ${JSON.stringify(self, null, 2)};

export function register(on) {
  addHooks(on, self);
}
`;
  return [
    { path: join(folder, '.claude-plugin', 'plugin.json'), text: toJson(manifest) },
    { path: join(folder, 'hooks', 'hooks.json'), text: toJson({ modules: ['./register.js'] }) },
    { path: join(folder, 'hooks', 'register.js'), text: entry },
    ...modules.map((name) => ({ path: join(folder, 'hooks', name), text: readFileSync(join(compiled, name), 'utf8') })),
  ];
}

export const routingPlugin: RoutingPlugin = {
  minVersion: '2.1.287',
  buildFiles: buildModFiles,
  // This copy has the name of an installed one, and so replaces it.
  toArgs: (folder, model) => ['--plugin-dir', folder, ...(model ? ['--model', model] : [])],
};
