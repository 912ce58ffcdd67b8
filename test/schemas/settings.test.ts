// The JSON Schemas that the build writes, as an editor would use them.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { settingsSchema } from '../../src/config/schema.ts';
import { shippedPath } from '../../src/lib/package.ts';
import { parseYaml } from '../../src/lib/yaml/parse.ts';
import { loopSchema } from '../../src/loop/settings.ts';
import { runCli, scratchHome } from '../support/cli.ts';

const read = (...path) => readFileSync(shippedPath(...path), 'utf8');
const schemaNamed = (name) => JSON.parse(read('dist', 'schemas', `${name}.schema.json`));

function problemsUnder(schema) {
  const validate = new Ajv({ allowUnionTypes: true }).compile(schema);
  return (text) => (validate(parse(text)) ? [] : validate.errors);
}

const examples = [
  'README.md',
  ...readdirSync(shippedPath('docs'), { recursive: true }).map((name) => join('docs', name)),
]
  .filter((file) => file.endsWith('.md'))
  .flatMap((file) => [...read(file).matchAll(/^```yaml\n(.*?)^```/gms)].map(([, text]) => text));

function undescribed(shape, path = '') {
  const own = Object.entries(shape.properties ?? {});
  const others = [...(shape.anyOf ?? []), shape.additionalProperties, shape.items].filter(Boolean);
  return [
    ...own.flatMap(([key, inner]) => (inner.description ? undescribed(inner, `${path}${key}.`) : path + key)),
    ...others.flatMap((inner) => undescribed(inner, path)),
  ];
}

const FILES = {
  tiergate: {
    checked: settingsSchema,
    good: ['', 'budgets:\nproviders:\n  openai:', 'budgets: { dailyUsd: null }', 'fallback: { error: {} }'],
    bad: [
      'budget: { dailyUsd: 5 }',
      'budgets: { dailyUsd: -1 }',
      'budgets: { tierDailyUsd: { haiku: 1 } }',
      'server: { port: 70000 }',
      'server: { corsOrigin: "https://a.example/path" }',
      'tiers: { best: gpt }',
      'fallback: { refusal: { fable: haiku } }',
      'providers: { mine: { api: cohere } }',
      'providers: { mine: { apiKey: sk-1 } }',
      'models: { mine: { fastPrices: { input: 1 } } }',
      'contracts: { dirs: 3 }',
      '[]',
    ],
  },
  loop: {
    checked: loopSchema,
    good: ['', 'worker: [node, worker.js]\ngate: npm test\nsignals:\nship: null', 'protected: [src/auth/**]'],
    bad: ['worker: nobody', 'workerTier: fable', 'gates: [npm test]', 'dailyUsd: null', 'workerMinutes: 0'],
  },
};

describe.each(Object.entries(FILES))('%s.schema.json', (name, { checked, good, bad }) => {
  const schema = schemaNamed(name);
  const problems = problemsUnder(schema);
  const load = (text) => parseYaml(text, checked, { file: `${name}.yaml` });

  it('has a text in schemas/descriptions.yaml for every setting', () => {
    expect(undescribed(schema)).toEqual([]);
  });

  it("takes what tiergate takes, the manual's examples included", () => {
    const shown = examples.filter((text) => Object.keys(parse(text))[0] in schema.properties);
    if (name === 'tiergate') expect(shown.length).toBeGreaterThan(5);
    for (const text of [...good, ...shown]) {
      expect(problems(text), text).toEqual([]);
      load(text);
    }
  });

  it.each(bad)('refuses %s, as tiergate does', (text) => {
    expect(problems(text)).not.toEqual([]);
    expect(() => load(text)).toThrow(`${name}.yaml`);
  });
});

it('is named by the starter file, which it takes with and without its comments', async () => {
  const home = scratchHome();
  await runCli(['init'], { home, cwd: home });
  const starter = readFileSync(join(home, 'tiergate.yaml'), 'utf8');
  const [, url] = /^# yaml-language-server: \$schema=(\S+)$/m.exec(starter);
  const problems = problemsUnder(JSON.parse(readFileSync(new URL(url), 'utf8')));
  expect(problems(starter)).toEqual([]);
  expect(problems(starter.replace(/^ {2}# /gm, '  '))).toEqual([]);
});
