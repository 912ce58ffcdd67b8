// What a cost report can group by. It imports nothing, because the command line loads it at every start.
export const PERIODS = ['hour', 'day', 'week', 'month'] as const;
export const DIMENSIONS = ['tier', 'model', 'skill', 'workspace', 'key', ...PERIODS] as const;
export type ReportDimension = (typeof DIMENSIONS)[number];
