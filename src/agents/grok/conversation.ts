// Grok's requests name a group of sessions, and its hooks name one session. This finds the group of a session.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';

const OID_NAMESPACE = Buffer.from('6ba7b8129dad11d180b400c04fd430c8', 'hex');

/** The version 5 UUID that Grok derives from the id of a main session. */
export function toGroupId(session: string): string {
  const hash = createHash('sha1').update(OID_NAMESPACE).update(`xai:grok-build:conversation-group:${session}`).digest();
  hash.writeUInt8((hash.readUInt8(6) & 0x0f) | 0x50, 6);
  hash.writeUInt8((hash.readUInt8(8) & 0x3f) | 0x80, 8);
  return hash.toString('hex', 0, 16).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** Each session of a directory has a folder, which holds its transcript and a folder for each of its subagents. */
export function findParentSession(subagent: string, transcript: string): string | undefined {
  const sessions = dirname(dirname(transcript));
  // The ids grow with time, and the parent is usually among the newest.
  const names = existsSync(sessions) ? readdirSync(sessions).sort().reverse() : [];
  return names.find((name) => existsSync(join(sessions, name, 'subagents', subagent)));
}
