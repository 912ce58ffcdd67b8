import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { filterEnvironment } from '../../src/loop/sandbox/environment.ts';
import { scratchHome } from '../support/cli.ts';

function load(settings, env = {}, files = {}) {
  const home = scratchHome(settings);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text);
  }
  return loadConfig({ env: { HOME: home, TIERGATE_HOME: home, ...env } });
}

const AWS_CONFIG = {
  '.aws/config':
    '\ufeff[sso-session work]\r\nregion = ca-central-1\r\n[default]\r\nregion=ap-south-1 # home\r\n[profile work] ; note\r\nsso_region = us-east-2\r\n  region = eu-west-3\r\n',
};

test.each([
  ['', {}, {}, 'us-east-1', 'us'],
  ['', {}, AWS_CONFIG, 'ap-south-1', 'global'],
  ['', { AWS_PROFILE: 'work' }, AWS_CONFIG, 'eu-west-3', 'eu'],
  ['profile: work', { AWS_PROFILE: 'default' }, AWS_CONFIG, 'eu-west-3', 'eu'],
  ['', { AWS_DEFAULT_REGION: 'us-gov-west-1' }, AWS_CONFIG, 'us-gov-west-1', 'us-gov'],
  ['', { AWS_REGION: 'us-west-2', AWS_DEFAULT_REGION: 'eu-west-1' }, {}, 'us-west-2', 'us'],
  ['region: EU-North-1, geography: Global', { AWS_REGION: 'us-west-2' }, {}, 'eu-north-1', 'global'],
])('Bedrock with {%s} and %j finds its region', (fields, env, files, region, geography) => {
  const { opus } = load(`use: bedrock\nproviders: { bedrock: { ${fields} } }`, env, files).catalogue.tiers;
  expect(opus.provider.baseUrl).toBe(`https://bedrock-runtime.${region}.amazonaws.com`);
  expect([opus.sentId, opus.prices.input]).toEqual([
    `${geography}.anthropic.claude-opus-5-6`,
    geography === 'global' ? 4e6 : 4.4e6,
  ]);
});

test.each([
  ['vertex', {}, 'https://aiplatform.googleapis.com/v1'],
  ['vertex', { CLOUD_ML_REGION: 'eu' }, 'https://aiplatform.eu.rep.googleapis.com/v1'],
  ['vertex', { CLOUD_ML_REGION: 'us-east5' }, 'https://us-east5-aiplatform.googleapis.com/v1'],
  ['foundry', { ANTHROPIC_FOUNDRY_RESOURCE: 'team' }, 'https://team.services.ai.azure.com/anthropic'],
  ['bedrock', { ANTHROPIC_BEDROCK_BASE_URL: 'https://llm.example.com/aws/' }, 'https://llm.example.com/aws'],
])('%s with %j is at %s', (use, env, baseUrl) => {
  expect(load(`use: ${use}`, env).catalogue.tiers.opus.provider.baseUrl).toBe(baseUrl);
});

test("Vertex's project comes from the default credentials if nothing else names it", () => {
  const files = { '.config/gcloud/application_default_credentials.json': '{"quota_project_id":"from-file"}' };
  const findProject = (env) => load('use: vertex', env, files).catalogue.tiers.opus.provider.cloud.project;
  expect([findProject({}), findProject({ GOOGLE_CLOUD_PROJECT: 'named' })]).toEqual(['from-file', 'named']);
});

test('prices in the settings are final, and the long-prompt prices have the surcharge too', () => {
  const { opus, cheap } = load('use: bedrock\nmodels: { claude-opus-5-6: { prices: { input: 3 } } }').catalogue.tiers;
  expect([opus.prices.input, opus.prices.output, cheap.longPrompt.prices.input]).toEqual([3e6, 22e6, 0.55e6]);
});

test.each([
  ['use: bedrock', { AWS_REGION: 'example.com/' }, 'AWS_REGION: must be a bare name'],
  ['providers: { foundry: { resource: "https://team.services.ai.azure.com" } }', {}, 'must be a bare name'],
  ['providers: { vertex: { project: My Project } }', {}, 'must be the id of a project'],
  ['providers: { anthropic: { region: eu } }', {}, 'applies only to api: bedrock or vertex'],
  ['providers: { bedrock: { baseUrl: "http://llm.example.com" } }', {}, 'would travel unencrypted'],
])('%s with %j is an error', (settings, env, message) => {
  expect(() => load(settings, env)).toThrow(message);
});

test('a cloud that the settings do not name is not used, and its variables are not read', () => {
  const config = load('', {
    AWS_REGION: 'not a region',
    AWS_BEARER_TOKEN_BEDROCK: 'key',
    ANTHROPIC_VERTEX_PROJECT_ID: 'p',
  });
  expect(config.providers.filter(({ usable }) => usable)).toEqual([]);
  expect(config.otherUses.map(({ use }) => use)).toEqual(['bedrock', 'vertex']);
});

test("the loop's commands never get the AWS credentials that pay for Bedrock, even by name", () => {
  const env = { AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'secret', AWS_REGION: 'us-east-1' };
  const listPassed = (settings) => Object.keys(filterEnvironment(env, Object.keys(env), load(settings, env)));
  expect(listPassed('use: bedrock').filter((name) => name in env)).toEqual(['AWS_REGION']);
  expect(listPassed('')).toContain('AWS_SECRET_ACCESS_KEY');
});
