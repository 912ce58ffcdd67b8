// What a cost report can group by. It imports nothing, because the command line loads it at every start.
export const PERIODS = ['hour', 'day', 'week', 'month'] as const;
export const DIMENSIONS = ['tier', 'model', 'skill', 'workspace', 'key', 'rule', 'conversation', ...PERIODS] as const;
export type ReportDimension = (typeof DIMENSIONS)[number];
/** The store keeps no sums by these, so a report reads the request records. */
export type RecordDimension = 'rule' | 'conversation';
export type SummedDimension = Exclude<ReportDimension, RecordDimension>;
