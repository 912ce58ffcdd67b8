// Preloaded into each server, to tell the benchmark over IPC what the process uses. It is idle between questions.
import { readFileSync } from 'node:fs';

export interface Readings {
  /** `childCpuMs` is that of the processes that it started, ended ones included. It is measured only on Linux. */
  usage: { cpuMs: number; childCpuMs: number; rssMb: number; peakMb: number };
  /** What survives a full collection. Sockets and pending timers are found in the heap, so unref() hides none. */
  kept: { heapMb: number; buffersMb: number; rssMb: number; sockets: number; timers: number };
}

const MB = 2 ** 20;

/** On Linux, maxRSS starts from that of the parent. */
function peakKb(): number {
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))?.[1]);
}

/** The process's own CPU time, and that of the children that it has waited for. /proc counts in hundredths of a second. */
function readCpuMs(pid: number | string): { own: number; ended: number } {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)?.split(' ') ?? [];
  const [user = 0, system = 0, endedUser = 0, endedSystem = 0] = fields.slice(11, 15).map(Number);
  return { own: 10 * (user + system), ended: 10 * (endedUser + endedSystem) };
}

function childCpuMs(): number {
  if (process.platform !== 'linux') return 0;
  const running = readFileSync(`/proc/self/task/${process.pid}/children`, 'utf8').match(/\d+/g) ?? [];
  return running.map(readCpuMs).reduce((sum, { own, ended }) => sum + own + ended, readCpuMs('self').ended);
}

function usage(): Readings['usage'] {
  const { user, system } = process.cpuUsage();
  const rssMb = process.memoryUsage.rss() / MB;
  return { cpuMs: (user + system) / 1000, childCpuMs: childCpuMs(), rssMb, peakMb: peakKb() / 1024 };
}

async function kept(): Promise<Readings['kept']> {
  const session = new (await import('node:inspector/promises')).Session();
  session.connect();
  async function count(expression: string, test: string): Promise<number> {
    const { result } = await session.post('Runtime.evaluate', { expression });
    const { objects } = await session.post('Runtime.queryObjects', { prototypeObjectId: result.objectId ?? '' });
    const functionDeclaration = `function () { return this.filter(${test}).length; }`;
    return (await session.post('Runtime.callFunctionOn', { objectId: objects.objectId, functionDeclaration })).result
      .value;
  }
  const sockets = await count('process.getBuiltinModule("net").Socket.prototype', '() => true');
  const timers = await count('Object.getPrototypeOf(setTimeout(() => {}).close())', '(timer) => !timer._destroyed');
  await session.post('Runtime.discardConsoleEntries');
  await session.post('HeapProfiler.collectGarbage');
  session.disconnect();
  const { heapUsed, external, rss } = process.memoryUsage();
  return { heapMb: heapUsed / MB, buffersMb: external / MB, rssMb: rss / MB, sockets, timers };
}

process.on('message', async (question) => process.send?.(question === 'kept' ? await kept() : usage()));
// No server outlives the benchmark, however that ends.
process.on('disconnect', () => process.exit());
