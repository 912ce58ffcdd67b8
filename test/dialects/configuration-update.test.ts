import { expect, test } from 'vitest';
import { agent, responsesWire } from '../support/clients.ts';
import { SONNET, startProxy } from '../support/proxy.ts';

const schema = { type: 'object', properties: { a: { type: 'string' } }, required: ['a'], additionalProperties: false };

test("a configuration update replaces the request's effort or format until the next one does", async () => {
  const proxy = await startProxy();
  const client = agent(proxy, { wire: responsesWire, model: SONNET, body: { reasoning: { effort: 'low' } } });
  async function after(update) {
    client.history.push({ type: 'configuration_update', ...update });
    const { error } = await client.say('Go on');
    const { body, effort } = proxy.claude.calls.at(-1);
    return error ?? { ...body.output_config, effort };
  }
  const format = { type: 'json_schema', schema };
  expect(await after({ reasoning: { effort: null } })).toEqual({ effort: 'low' });
  expect(await after({ reasoning: { effort: 'xhigh' } })).toEqual({ effort: 'xhigh' });
  expect(await after({ text: { format: { ...format, name: 'answer' } } })).toEqual({ effort: 'xhigh', format });
  expect(await after({ text: { format: { type: 'text' } } })).toEqual({ effort: 'xhigh' });
  expect(await after({ reasoning: { effort: 'huge' } })).toMatch(/`input\.\d+\.reasoning\.effort` .* one of none/);
});
