import { execFile, execFileSync } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';

it('turns the lookup of a metadata server off, even in a process that gets an empty environment', async () => {
  const args = ['-p', 'process.env.AWS_EC2_METADATA_DISABLED + " " + process.env.METADATA_SERVER_DETECTION'];
  expect(process.env).toMatchObject({ AWS_EC2_METADATA_DISABLED: 'true', METADATA_SERVER_DETECTION: 'none' });
  expect(execFileSync(process.execPath, args, { env: {}, encoding: 'utf8' })).toBe('true none\n');
  expect((await promisify(execFile)(process.execPath, args, { env: {} })).stdout).toBe('true none\n');
});
