// Editors whose requests tiergate reads, but which it neither starts nor installs into. None of them was run: these specs
// follow their source, or for Cursor, public reports of its requests.
import type { KnownClient } from '../shared/traffic.ts';
import { copilot } from './copilot.ts';
import { cursor } from './cursor.ts';
import { roo } from './roo.ts';
import { zed } from './zed.ts';

export const EDITORS: readonly KnownClient[] = [
  { name: 'copilot-vscode', traffic: copilot },
  { name: 'cursor', traffic: cursor },
  { name: 'roo', traffic: roo },
  { name: 'zed', traffic: zed },
];
