// What `install` has done, kept so that `uninstall` can undo it.
import { join } from 'node:path';
import { z } from 'zod';
import { UsageError } from '../lib/errors.ts';
import { type FileTransaction, resolveRealPath } from '../lib/file-transaction.ts';
import { parseObject } from '../lib/json.ts';

const VERSION = 1;

const appliedEntrySchema = z.object({
  how: z.enum(['set', 'offer', 'add']),
  at: z.array(z.string()),
  value: z.unknown(),
  knownBy: z.record(z.string(), z.unknown()).optional(),
  isRequired: z.boolean().optional(),
  found: z.number(),
  replaced: z.unknown().optional(),
});

const installedSettingsSchema = z.object({
  path: z.string(),
  format: z.enum(['json', 'toml', 'yaml', 'dotenv']),
  /** The file did not exist before the install. */
  made: z.boolean(),
  placed: z.array(appliedEntrySchema),
  digest: z.string(),
  undo: z.array(z.object({ start: z.number(), end: z.number(), text: z.string() })),
});

const installedFileSchema = z.object({ path: z.string(), digest: z.string(), aside: z.string().optional() });

const installationSchema = z.object({
  host: z.string(),
  folder: z.string(),
  guards: z.boolean(),
  route: z.boolean().optional(),
  proxy: z.object({ url: z.string(), tokenVariable: z.string().optional() }).optional(),
  /** The files that its commands name: Node, this copy of tiergate and any settings file. */
  needs: z.array(z.string()).optional(),
  settings: z.array(installedSettingsSchema),
  files: z.array(installedFileSchema),
});

const recordSchema = z.object({
  version: z.literal(VERSION),
  installations: z.array(installationSchema),
  /** The folders that the install created. */
  folders: z.array(z.string()),
});

export type InstalledSettings = z.infer<typeof installedSettingsSchema>;
export type InstalledFile = z.infer<typeof installedFileSchema>;
export type Installation = z.infer<typeof installationSchema>;
export type InstallRecord = z.infer<typeof recordSchema>;

export const resolveRecordPath = (home: string) => resolveRealPath(join(home, 'installed.json'));

export function readInstallRecord(transaction: FileTransaction, path: string): InstallRecord {
  const text = transaction.text(path);
  if (text === undefined) return { version: VERSION, installations: [], folders: [] };
  const stored = parseObject(text);
  if (Number(stored?.version) > VERSION) throw new UsageError(`${path} is from a newer tiergate. Use that version.`);
  const { data } = recordSchema.safeParse(stored);
  if (data) return data;
  throw new UsageError(
    `${path} is damaged, and it is the record of what to undo. Restore it, or delete it and remove tiergate's entries from the agents' settings by hand.`,
  );
}

/** The schema puts the keys in one order, so that the same record is the same text. */
export function writeInstallRecord(transaction: FileTransaction, path: string, record: InstallRecord): void {
  if (record.installations.length === 0) transaction.put(path, undefined);
  else transaction.write(path, `${JSON.stringify(recordSchema.parse(record), null, 2)}\n`, 0o600);
}
