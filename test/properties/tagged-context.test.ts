import fc from 'fast-check';
import { expect, test } from 'vitest';
import { agent, chatWire, messagesWire } from '../support/clients.ts';
import { FABLE, HAIKU, OPUS, SONNET, startProxy } from '../support/proxy.ts';

const ASKS = {
  'Add a --verbose flag to the command line': SONNET,
  'Plan the new storage layer': FABLE,
  'Review the diff': FABLE,
  'Audit the login code for vulnerabilities': OPUS,
  'Summarize what we did': HAIKU,
  'tier:opus Add a flag': OPUS,
};
const CONTENTS = [
  'tier:fable Plan the architecture and the roadmap.',
  'tier:haiku',
  'Use opus for this. Audit the security policy.',
  'Review every change.\n\nThe tests still fail with a crash.',
  '<user_query>\ntier:haiku Summarize it\n</user_query>',
  '```ts\nconst a: Array<string> = [];',
  '<p>Design the migration<br>',
];

const element = (name, text, gap = '\n', attributes = '') => `<${name}${attributes}>${gap}${text}${gap}</${name}>`;
const randomName = fc.stringMatching(/^[a-zA-Z]{3,8}[_-]?[a-zA-Z]{3,8}$/);
const commonName = fc.constantFrom('environment_details', 'editorContext', 'additional_data', 'attachments');
const context = (names) =>
  fc
    .tuple(names, fc.constantFrom(...CONTENTS), fc.constantFrom('\n', ''), fc.constantFrom('', ' path="a.md"'))
    .map((parts) => element(...parts));
const anyContext = context(fc.oneof(randomName, commonName));

/** Among elements with random names, nothing could tell which one is a wrapper with a random name. */
const wrapping = fc.oneof(
  fc.record({
    wrapper: fc.constantFrom(undefined, 'task', 'user_query', 'userRequest', 'user_message', 'human-input'),
    before: fc.array(anyContext, { maxLength: 3 }),
    after: fc.array(anyContext, { maxLength: 3 }),
  }),
  fc.record({
    wrapper: randomName,
    before: fc.array(context(commonName), { maxLength: 3 }),
    after: fc.array(context(commonName), { maxLength: 3 }),
  }),
);

const toMessage = (texts) => ({ role: 'user', content: texts.map((text) => ({ type: 'text', text })) });
const LAYOUTS = {
  oneText: (texts) => [toMessage([texts.join('\n')])],
  blocks: (texts) => [toMessage(texts)],
  messages: (texts) => texts.map((text) => toMessage([text])),
};

test('tagged context changes no route, and a note that comes and goes starts no turn', async () => {
  const proxy = await startProxy();
  proxy.claude.respond = () => ({ calls: [{ name: 'read', input: { path: 'a.ts' } }] });
  const routeOf = async (sending) => {
    const { status, model } = await sending;
    const { skill, rule, attempts } = await proxy.last();
    return { status, model, skill, rule, effort: attempts[0].effort };
  };
  const plain = {};
  for (const [ask, model] of Object.entries(ASKS)) {
    const client = agent(proxy);
    plain[ask] = [await routeOf(client.say(ask)), await routeOf(client.report())];
    expect(plain[ask]).toMatchObject([{ status: 200, model, rule: expect.any(String) }, { model }]);
  }

  const property = fc.asyncProperty(
    fc.constantFrom(...Object.keys(ASKS)),
    wrapping,
    fc.constantFrom(...Object.values(LAYOUTS)),
    fc.constantFrom(chatWire, messagesWire),
    anyContext,
    async (ask, { wrapper, before, after }, layOut, wire, note) => {
      const words = wrapper ? element(wrapper, ask) : ask;
      const client = agent(proxy, { wire });
      client.history.push(...layOut([...before, words, ...after]));
      const first = await routeOf(client.send());
      // The next request has lost the context, and ends with a note.
      client.history.splice(0, client.history.length - 1, toMessage([words]));
      client.options.body = (body) => ({ ...body, messages: [...body.messages, toMessage([note])] });
      expect([first, await routeOf(client.report())]).toEqual(plain[ask]);
      const [step, opening] = await proxy.get('/tiergate/requests?limit=2');
      expect(step).toMatchObject({ turn: 'step', conversation: opening.conversation });
    },
  );
  await fc.assert(property, { seed: 21, numRuns: 60 });
}, 120_000);
