import type { FormatBilling } from './format.ts';

/** A request is written from the hub form, without hosted tools or a service tier, so it is billed only for its tokens. */
export const geminiBilling: FormatBilling = {
  listHostedTools: () => [],
  listReruns: () => [],
  takesToolLimits: false,
  alwaysReportsUsage: false,
  reportsSearches: false,
};
