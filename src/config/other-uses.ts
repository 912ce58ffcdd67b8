// Notices a key or a cloud that the settings do not use, so that a person is told which line to add.
import type { Config } from '../core/config.ts';
import type { Provider } from '../core/model.ts';
import { SETTINGS_FILE } from './paths.ts';
import { shipped } from './shipped.ts';
import { type Env, readVariable } from './variables.ts';

/** Each shows that a person has Claude on that cloud without a key. General AWS or Google credentials do not. */
const CLOUD_SIGNS: Record<string, string[]> = {
  bedrock: ['CLAUDE_CODE_USE_BEDROCK'],
  vertex: ['ANTHROPIC_VERTEX_PROJECT_ID', 'CLAUDE_CODE_USE_VERTEX'],
  foundry: ['ANTHROPIC_FOUNDRY_RESOURCE', 'CLAUDE_CODE_USE_FOUNDRY'],
};
const SWITCHED_OFF = /^(0|false|no|off)$/i;

/** The values of `use` for which the settings or the environment have a key. */
export function listOtherUses(current: string, providers: Provider[], env: Env): Config['otherUses'] {
  const isSet = (variable: string) => !SWITCHED_OFF.test(readVariable(env, variable)?.text ?? 'off');
  return Object.keys(shipped.uses).flatMap((use) => {
    const provider = providers.find(({ name }) => name === use);
    const sign = provider?.keySource?.setting ?? [provider?.apiKeyEnv ?? '', ...(CLOUD_SIGNS[use] ?? [])].find(isSet);
    return use !== current && sign ? { use, sign } : [];
  });
}

export function describeOtherUses({ otherUses }: Config): string[] {
  return otherUses.map(
    ({ use, sign }) => `${sign} is set. To use it, add \`use: ${use}\` to ${SETTINGS_FILE}, or give --use ${use}.`,
  );
}
