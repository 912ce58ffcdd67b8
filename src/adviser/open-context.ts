import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Logger } from 'pino';
import type { Config } from '../core/config.ts';
import { resolveWorkspace } from '../evidence/workspace.ts';
import { createGatewayFetch } from '../gateway/in-process.ts';
import { openServices } from '../gateway/services.ts';
import { UsageError } from '../lib/errors.ts';
import type { WorkflowContext } from './context.ts';
import { connectToRunProxy } from './run-proxy.ts';

/** Close it with `context.services.close()`. */
export async function openWorkflowContext(
  config: Config,
  log: Logger,
  { directory: named, signal, progress }: Pick<WorkflowContext, 'directory' | 'signal' | 'progress'>,
): Promise<WorkflowContext> {
  const directory = resolve(named);
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UsageError(`${directory} is not a folder. Name the workspace's folder, or leave --workspace out.`);
  }
  const { key: workspace, root } = resolveWorkspace(directory);
  const services = await openServices(config, log);
  const gateway: Pick<WorkflowContext, 'services' | 'sender'> = config.runProxy
    ? connectToRunProxy(services, config.runProxy)
    : { services, sender: (caller) => createGatewayFetch(services, caller) };
  return { ...gateway, workspace, root, directory, signal, progress };
}
