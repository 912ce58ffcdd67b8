// Writes dist/schemas. The JSON Schemas come from those that check the files, so the two cannot differ.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { parse } from 'yaml';
import { z } from 'zod';
import { settingsSchema } from '../dist/src/config/schema.js';
import { VERSION } from '../dist/src/lib/package.js';
import { loopSchema } from '../dist/src/loop/settings.js';

const readSource = (name) => parse(readFileSync(`schemas/${name}.yaml`, 'utf8'), { merge: true, maxAliasCount: -1 });

function write(name, json) {
  mkdirSync('dist/schemas', { recursive: true });
  writeFileSync(`dist/schemas/${name}.json`, `${JSON.stringify(json, null, 2)}\n`);
}

/** The description of the longest suffix of the path that has one. */
function findDescription(path, descriptions) {
  return path.map((_, start) => descriptions[path.slice(start).join('.')]).find(Boolean);
}

/** Editors complete the keys of `properties`, and not those of `propertyNames`. */
function spellOutKeys(shape) {
  const keys = shape.propertyNames?.enum;
  if (keys) {
    shape.properties = Object.fromEntries(keys.map((key) => [key, structuredClone(shape.additionalProperties)]));
    shape.additionalProperties = false;
  }
  delete shape.propertyNames;
}

function adaptForEditors(shape, path, descriptions) {
  for (const option of shape.anyOf ?? []) adaptForEditors(option, path, descriptions);
  if (shape.items) adaptForEditors(shape.items, path, descriptions);
  if (shape.type !== 'object') return;
  // A section with nothing but comments under it is null to an editor, and left out to tiergate.
  shape.type = ['object', 'null'];
  spellOutKeys(shape);
  if (shape.additionalProperties) adaptForEditors(shape.additionalProperties, [...path, '*'], descriptions);
  for (const [key, inner] of Object.entries(shape.properties ?? {})) {
    inner.description = findDescription([...path, key], descriptions);
    adaptForEditors(inner, [...path, key], descriptions);
  }
}

function writeSchema(name, title, schema) {
  // The draft that most editors read. Zod shares parts between places, which each need a description of their own.
  const shape = JSON.parse(JSON.stringify(z.toJSONSchema(schema, { io: 'input', target: 'draft-7' })));
  adaptForEditors(shape, [], readSource('descriptions')[name]);
  write(`${name}.schema`, { $schema: shape.$schema, title, ...shape, description: undefined });
}

writeSchema('tiergate', "tiergate's settings (tiergate.yaml)", settingsSchema);
writeSchema('loop', "The settings of tiergate's unattended loop (.tiergate/loop.yaml)", loopSchema);

const openapi = readSource('openapi');
write('openapi', { ...openapi, info: { ...openapi.info, version: VERSION } });
