// A cloud has no list of models, so each model is asked to count a prompt's tokens, which is free.
import type { Model } from '../core/model.ts';
import { getErrorMessage } from '../lib/errors.ts';
import { isObject, parseObject } from '../lib/json.ts';
import { createKeyRemover } from '../lib/secrets/scrub.ts';
import { readTokenCount } from '../upstreams/prepare.ts';
import { getUpstream } from '../upstreams/registry.ts';
import type { Connections } from '../upstreams/transport/connections.ts';
import { type DoctorResult, fail, notChecked, pass } from './finding.ts';
import { prepareGreetingCount, probe } from './probe.ts';

/** `status` is 0 if there was no reply, and `message` then says why. */
async function askToCount(connections: Connections, model: Model) {
  const unanswered = (message: string) => ({ model, status: 0, message, isCounted: false });
  const call = await prepareGreetingCount(connections, model).catch(getErrorMessage);
  if (typeof call !== 'object') return unanswered(call ?? 'It cannot count tokens.');
  const reply = await probe(connections, call);
  if ('failure' in reply) return unanswered(`No answer: ${reply.failure}. Check the network and any HTTPS_PROXY.`);
  const original = { status: reply.status, contentType: 'application/json', text: JSON.stringify(reply.body ?? {}) };
  const { status, text } = getUpstream(model).transport.readError?.(original, model) ?? original;
  const error = parseObject(createKeyRemover(call.secrets)(text))?.error;
  const message = isObject(error) ? String(error.message) : `It answers ${status}.`;
  return { model, status, message, isCounted: readTokenCount(model, reply.body) !== undefined };
}

/** Whether the provider answers, and whether it serves these models, which are all its own. */
export async function checkCloud(connections: Connections, models: Model[]): Promise<[DoctorResult, DoctorResult]> {
  const replies = await Promise.all(models.map((model) => askToCount(connections, model)));
  const [first] = replies;
  if (!first) return [notChecked('It serves no tier.'), notChecked('It serves no tier.')];
  const blocked = replies.find(({ status }) => status === 0 || status === 401);
  if (blocked) return [fail('It cannot be called.', blocked.message), notChecked('The provider could not be asked.')];

  const answers = pass(`${new URL(first.model.provider.baseUrl).host} answers.`);
  const names = (some: typeof replies) => some.map(({ model }) => model.sentId).join(', ');
  const unknown = replies.filter(({ status }) => status === 404);
  if (unknown[0]) return [answers, fail(`It does not know ${names(unknown)}.`, unknown[0].message)];
  // Credentials may be allowed to call a model and not to count, and some models cannot count at all.
  const unconfirmed = replies.filter(({ isCounted }) => !isCounted);
  if (!unconfirmed[0]) return [answers, pass(`It knows ${names(replies)}.`)];
  const problem = `It counts no tokens for ${names(unconfirmed)}: ${unconfirmed[0].message}`;
  return [answers, notChecked(problem, 'A real request will tell.')];
}
