// Reads routing rules, and checks what their schema cannot.
import { dirname } from 'node:path';
import { findSkill, type SkillLibrary } from '../../compiler/skills.ts';
import { fileSchema } from '../config/rules-schema.ts';
import type { Config } from '../core/config.ts';
import { JUDGE, KEEP_WARM } from '../core/record.ts';
import type { RoutingRule } from '../core/rule.ts';
import { readTextFile } from '../lib/text-file.ts';
import type { FailAtKey } from '../lib/yaml/normalise.ts';
import { parseShippable, toYamlError } from '../lib/yaml/parse.ts';
import { resolveWorkspacePattern } from './patterns.ts';
import { DEFAULT_RULE, listConditions } from './rules.ts';

/** Rules that are not written anywhere, but appear in records. */
const BUILT_IN_NAMES = ['pinned', JUDGE, KEEP_WARM, DEFAULT_RULE.name];

/** The rules of one file. `getProfileFile` gives a profile's. */
export function loadRules(file: string, skills: SkillLibrary, userHome: string): RoutingRule[] {
  const text = readTextFile(file);
  const { rules } = parseShippable('rules', text, () => fileSchema, { file });
  checkRules(rules, [], skills, (path, problem) => {
    throw toYamlError(text, { file }, ['rules', ...path], problem);
  });
  return rules.map((rule) => resolveWorkspaces(rule, dirname(file), userHome));
}

/** The rules in the settings, which go before `others`. */
export function loadExtraRules(config: Config, others: RoutingRule[], skills: SkillLibrary): RoutingRule[] {
  const { file, userHome, routing } = config;
  if (!file) return [];
  const fail: FailAtKey = (path, problem) => {
    throw toYamlError(readTextFile(file), { file }, ['routing', 'extraRules', ...path], problem);
  };
  checkRules(routing.extraRules, others, skills, fail);
  // A conversation remembers its rule by name.
  const taken = [...BUILT_IN_NAMES, ...others.map(({ name }) => name)];
  return routing.extraRules.map((rule, index) => {
    if (taken.includes(rule.name)) fail([index, 'name'], `another rule is called ${rule.name}. Choose another name.`);
    return { ...resolveWorkspaces(rule, dirname(file), userHome), alwaysMoves: rule.alwaysMoves ?? true };
  });
}

function checkRules(rules: RoutingRule[], others: RoutingRule[], skills: SkillLibrary, fail: FailAtKey): void {
  const names = [...new Set([...rules, ...others].map(({ name }) => name))];
  for (const [index, { skill, when }] of rules.entries()) {
    if (skill !== undefined && !findSkill(skills, skill)) {
      fail([index, 'skill'], `no such skill. Use one of ${[...skills.skills.keys()].join(', ')}.`);
    }
    for (const condition of [when ?? []].flat()) {
      if (Object.values(condition).every((value) => value === undefined)) {
        fail([index, 'when'], 'this condition is blank, so it would match everything. Fill it in, or remove `when`.');
      }
      const unknown = [condition.previousRule ?? []].flat().find((previous) => !names.includes(previous));
      if (unknown) fail([index, 'when'], `no rule is called ${unknown}. Use one of ${names.join(', ')}.`);
    }
  }
}

function resolveWorkspaces(rule: RoutingRule, folder: string, userHome: string): RoutingRule {
  const conditions = listConditions(rule);
  if (!conditions.some(({ workspace }) => workspace)) return rule;
  const resolve = (pattern: string) => resolveWorkspacePattern(pattern, folder, userHome);
  const when = conditions.map((one) => ({
    ...one,
    workspace: one.workspace && [one.workspace].flat().flatMap(resolve),
  }));
  return { ...rule, when };
}
