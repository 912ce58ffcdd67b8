// The session's helper. The mod fails open: without a working helper, every request here gives undefined.
import type { HelperMethods } from '../../shared/helper-protocol.ts';
import type { SelfCommand } from '../../shared/install.ts';
import { askHelper, type HelperProcess, startHelper } from './helper-process.ts';
import type { Host } from './host.ts';

const START_TIMEOUT_MS = 4_000;
const REQUEST_TIMEOUT_MS = 2_000;
const MAX_STARTS = 3;

let running: Promise<HelperProcess | undefined> | undefined;
let reports: Promise<unknown> = Promise.resolve();
let starts = 0;
let hasWarned = false;

/** Starts a helper unless one is running, or too many in a row have failed before the end of a step. */
export function connect($: Host, self: SelfCommand): void {
  if (running || starts >= MAX_STARTS) return;
  starts++;
  running = openSession($, self).catch((error: unknown) => giveUp($, error));
}

async function openSession($: Host, self: SelfCommand): Promise<HelperProcess | undefined> {
  // Other providers have other names for the models.
  const clouds = await Promise.all([
    $.env.get('CLAUDE_CODE_USE_BEDROCK'),
    $.env.get('CLAUDE_CODE_USE_VERTEX'),
    $.env.get('CLAUDE_CODE_USE_FOUNDRY'),
    $.env.get('CLAUDE_CODE_USE_MANTLE'),
  ]);
  if (clouds.some((value) => /^(?:1|true|yes|on)$/i.test(value ?? ''))) return undefined;
  const hasApiKey = Boolean(await $.env.get('ANTHROPIC_API_KEY'));
  const params = { version: 1 as const, baseUrl: await $.env.get('ANTHROPIC_BASE_URL'), hasApiKey };
  const helper = await startHelper($, self);
  let isNeeded = false;
  try {
    isNeeded = !(await askHelper($, helper, { method: 'open', params }, START_TIMEOUT_MS)).isProxied;
    return isNeeded ? helper : undefined;
  } finally {
    if (!isNeeded) closeHelper($, helper);
  }
}

function closeHelper($: Host, { token }: HelperProcess): void {
  $.process.close({ token }).catch(() => {});
}

function giveUp($: Host, error: unknown): undefined {
  running = undefined;
  $.ui.status(undefined);
  if (hasWarned) return;
  hasWarned = true;
  const cause = (error instanceof Error ? error.message : String(error)).replace(/\.$/, '');
  $.ui.log(`Routing is off, and Claude Code goes on with its own model: ${cause}. Run \`tiergate doctor\`.`);
}

/** Lets Claude Code go on while a request is answered. Later requests wait for it, so the order is kept. */
export function finishInBackground(request: Promise<unknown>): void {
  reports = request;
}

/** `buildParams` may give undefined to ask nothing. */
export async function ask<Method extends keyof HelperMethods>(
  $: Host,
  method: Method,
  buildParams: (helper: HelperProcess) => Promise<HelperMethods[Method]['params'] | undefined>,
): Promise<HelperMethods[Method]['result'] | undefined> {
  await reports;
  const asked = running;
  const helper = await asked;
  if (!helper) return undefined;
  try {
    const params = await buildParams(helper);
    const result = params && (await askHelper($, helper, { method, params }, REQUEST_TIMEOUT_MS));
    if (result && method === 'end') starts = 0;
    return result;
  } catch (error) {
    closeHelper($, helper);
    // Another thread may have seen the same failure, and a new helper may have started since.
    return running === asked ? giveUp($, error) : undefined;
  }
}
