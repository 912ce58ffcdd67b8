import { StoreError, UsageError } from '../lib/errors.ts';

export type DoctorStatus = 'pass' | 'warn' | 'fail' | 'not-checked';

/** One line of the report. Programs rely on `check` and `status`. */
export interface DoctorFinding {
  check: string;
  status: DoctorStatus;
  detail: string;
  fix: string | null;
}

export type DoctorResult = Omit<DoctorFinding, 'check'>;

export const pass = (detail: string): DoctorResult => ({ status: 'pass', detail, fix: null });
export const warn = (detail: string, fix: string): DoctorResult => ({ status: 'warn', detail, fix });
export const fail = (detail: string, fix: string): DoctorResult => ({ status: 'fail', detail, fix });
export const notChecked = (detail: string, fix: string | null = null): DoctorResult => ({
  status: 'not-checked',
  detail,
  fix,
});

/** Our errors give the cause in their first sentence and the fix in the rest. Any other error is a bug. */
export function toFailure(error: unknown): DoctorResult {
  if (!(error instanceof UsageError || error instanceof StoreError)) throw error;
  const [, cause, fix] = /^([^\n]*?\.) ([A-Z][^\n]*)$/.exec(error.message) ?? [];
  return fail(cause ?? error.message, fix ?? 'Correct that, and run `tiergate doctor` again.');
}

export async function runCheckSafely(check: () => DoctorResult | Promise<DoctorResult>): Promise<DoctorResult> {
  try {
    return await check();
  } catch (error) {
    return toFailure(error);
  }
}
