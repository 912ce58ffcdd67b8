import { execFile, execFileSync } from 'node:child_process';
import { promisify } from 'node:util';
import { shippedPath } from '../../src/lib/package.ts';

const cwd = shippedPath();

export function buildCostBenchmark(): void {
  execFileSync('npm', ['run', '--silent', 'prebench:cost'], { cwd });
}

/** It does not throw when the benchmark fails. */
export function runCostBenchmark(...args: string[]): Promise<{ code?: number; stdout: string; stderr: string }> {
  const command = ['run', '--silent', '--ignore-scripts', 'bench:cost', '--', ...args];
  return promisify(execFile)('npm', command, { cwd }).catch((failure) => failure);
}
