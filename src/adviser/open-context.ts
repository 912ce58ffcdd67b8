import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Logger } from 'pino';
import type { Config } from '../core/config.ts';
import { resolveWorkspace } from '../evidence/workspace.ts';
import { createGatewaySender } from '../gateway/in-process.ts';
import { openServices, type Services } from '../gateway/services.ts';
import { UsageError } from '../lib/errors.ts';
import type { WorkflowContext } from './context.ts';
import { findHelperSocket } from './helper-address.ts';
import { connectToRemote } from './remote-sender.ts';

/** A key comes before an agent's login, since only the gateway holds a cap as a ceiling and sees the whole reply. */
async function connect(
  services: Services,
  needsKeys: boolean,
): Promise<Pick<WorkflowContext, 'services' | 'sender' | 'usesLogin'>> {
  const { config } = services;
  if (config.runProxy) return connectToRemote(services, config.runProxy);
  const inProcess: Pick<WorkflowContext, 'services' | 'sender'> = {
    services,
    sender: (caller) => createGatewaySender(services, caller),
  };
  if (needsKeys) return inProcess;
  const socketPath = config.catalogue.tiers.fable?.provider.usable ? undefined : await findHelperSocket(config);
  return socketPath
    ? { ...connectToRemote(services, { socketPath }), usesLogin: true }
    : { ...inProcess, usesLogin: false };
}

/** Close it with `context.services.close()`. With `needsKeys`, no agent's login is used. */
export async function openWorkflowContext(
  config: Config,
  log: Logger,
  {
    directory: named,
    signal,
    progress,
    needsKeys = false,
  }: Pick<WorkflowContext, 'directory' | 'signal' | 'progress'> & { needsKeys?: boolean },
): Promise<WorkflowContext> {
  const directory = resolve(named);
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UsageError(`${directory} is not a folder. Name the workspace's folder, or leave --workspace out.`);
  }
  const { key: workspace, root } = resolveWorkspace(directory);
  const gateway = await connect(await openServices(config, log), needsKeys);
  return { ...gateway, workspace, root, directory, signal, progress };
}
