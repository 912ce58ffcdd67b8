// The child process of reader-process.ts. It ends by itself when the server has gone.
import { getErrorMessage } from '../lib/errors.ts';
import { readTreeEvent } from './inspect.ts';
import type { ReaderReply, ReaderRequest } from './reader-process.ts';
import type { Runners } from './shell/read.ts';

let runners: Runners;

process.on('message', async ({ id, ...query }: ReaderRequest) => {
  runners = query.runners ?? runners;
  const reply: ReaderReply = await readTreeEvent({ ...query, runners }).then(
    (event) => ({ id, event }),
    (error: unknown) => ({ id, error: getErrorMessage(error) }),
  );
  process.send?.(reply);
});

// Ctrl-C reaches this process too, and the server still waits for the last reading.
process.on('SIGINT', () => {});
