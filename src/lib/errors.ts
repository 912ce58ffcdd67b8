/** Wrong usage or configuration. The message names the cause and the fix; a command prints it and exits 2. */
export class UsageError extends Error {}

/** The store cannot be opened, read or written. The message names the cause and the fix. */
export class StoreError extends Error {}

/** An upstream's own error reply, kept so that a client of the same dialect can have it unchanged. */
export interface OriginalReply {
  status: number;
  contentType: string;
  text: string;
}

interface RequestErrorDetail {
  /** A stable name for programs, such as `budget_exceeded`. */
  code?: string;
  headers?: Record<string, string>;
  original?: OriginalReply;
}

/** A request that cannot be served. Each dialect renders it in its own shape. */
export class RequestError extends Error {
  readonly status: number;
  readonly detail: RequestErrorDetail;

  constructor(status: number, message: string, detail: RequestErrorDetail = {}) {
    super(message);
    this.status = status;
    this.detail = detail;
  }
}

/** An exception's kind and stack for the log. Its message is left out, since it can quote a prompt. */
export function toStackWithoutMessage(error: unknown): string {
  if (!(error instanceof Error)) return `a thrown ${typeof error}`;
  const { name, message, stack = '', code } = error as NodeJS.ErrnoException;
  const frames = stack
    .replace(message, '')
    .split('\n')
    .filter((line) => line.startsWith('    at '));
  return [code ? `${name} (${code})` : name, ...frames].join('\n');
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
