import { toPrintable } from './output.ts';

const FRAMES = '|/-\\';
const FRAME_MS = 200;
const CLEAR_LINE = '\r\x1b[K';

/** One line on standard error that says what is going on and for how long. Off a terminal there is none. */
export function createProgressLine() {
  const { stderr, env } = process;
  const started = performance.now();
  let timer: NodeJS.Timeout | undefined;
  let text = '';

  function draw(): void {
    const ms = performance.now() - started;
    const line = `${FRAMES[Math.floor(ms / FRAME_MS) % FRAMES.length]} ${Math.floor(ms / 1000)} s  ${toPrintable(text)}`;
    stderr.write(CLEAR_LINE + line.slice(0, (stderr.columns || 80) - 1));
  }

  return {
    /** An empty text takes the line away. */
    show(next: string): void {
      if (!stderr.isTTY || env.TERM === 'dumb') return;
      text = next;
      if (timer) stderr.write(CLEAR_LINE);
      clearInterval(timer);
      timer = text ? setInterval(draw, FRAME_MS).unref() : undefined;
      if (text) draw();
    },
  };
}
