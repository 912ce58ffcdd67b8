// Whether each tier's work goes to the model that the settings name.
import type { Config } from '../core/config.ts';
import { listTierNotices } from '../gateway/tier-notices.ts';
import { type DoctorFinding, notChecked, pass, warn } from './finding.ts';

/** `agents` are the names of those that this machine has. What concerns any other is left out. */
export function checkTiers(config: Config, agents: string[]): DoctorFinding[] {
  const check = 'tiers';
  if (config.mode === 'preview' || config.runProxy) return [{ check, ...notChecked('No key is in use here.') }];
  const notices = listTierNotices(config).filter(({ agent }) => !agent || agents.includes(agent));
  if (notices.length === 0) return [{ check, ...pass('No tier gives way to a model that the settings do not name.') }];
  return notices.map(({ detail, fix }) => ({ check, ...warn(detail, fix) }));
}
