// What happened to one request, and when. The pipeline fills it in, and the metrics and the spans are both made from it.
import type { Tier } from '../core/model.ts';
import type { Attempt, RequestRecord } from '../core/record.ts';

/** An attempt, with what its record does not keep. */
export interface TimedAttempt extends Attempt {
  /** The record that it is on, which for the judge's attempt is not the request's. */
  recordId: string;
  provider: { name: string; baseUrl: string };
  maxOutput: number;
  stream: boolean;
  startMs: number;
  firstChunkMs?: number;
  endMs: number;
  reply?: { id: string; model: string; stopReason: string | null };
  errorStatus?: number;
}

/** Plain data, which can be sent to another thread. A time that ends in `Ms` counts from the request's arrival. */
export interface Timeline {
  id: string;
  /** Milliseconds since the epoch. */
  at: number;
  /** The same moment by `performance.now()`. */
  origin: number;
  /** The endpoint, in a form that holds no text of the client's. */
  route?: string;
  http?: { method: string; status?: number; traceparent?: string; tracestate?: string };
  /** Absent until the request has been decided. */
  record?: RequestRecord;
  stream?: boolean;
  attempts: TimedAttempt[];
  fallbacks: { reason: string; from?: Tier; to?: Tier }[];
  /** Set when an error of tiergate's own ended the request, outside of any attempt. */
  turnedAway?: { status: number; code?: string };
  firstContentMs?: number;
  /** The time spent waiting on an upstream, the budget's queue or the client. */
  waitedMs: number;
  waitingSinceMs?: number;
  endMs: number;
}

export function startTimeline(id: string): Timeline {
  return { id, at: Date.now(), origin: performance.now(), attempts: [], fallbacks: [], waitedMs: 0, endMs: 0 };
}

export function getElapsedMs({ origin }: Timeline): number {
  return performance.now() - origin;
}

export function startWaiting(timeline: Timeline): void {
  timeline.waitingSinceMs ??= getElapsedMs(timeline);
}

export function stopWaiting(timeline: Timeline): void {
  if (timeline.waitingSinceMs === undefined) return;
  timeline.waitedMs += getElapsedMs(timeline) - timeline.waitingSinceMs;
  timeline.waitingSinceMs = undefined;
}

export async function timeWait<T>(timeline: Timeline, promise: Promise<T>): Promise<T> {
  startWaiting(timeline);
  try {
    return await promise;
  } finally {
    stopWaiting(timeline);
  }
}

export function endTimeline(timeline: Timeline): void {
  stopWaiting(timeline);
  timeline.endMs = getElapsedMs(timeline);
}

export function getOverheadMs({ endMs, waitedMs }: Timeline): number {
  return endMs - waitedMs;
}
