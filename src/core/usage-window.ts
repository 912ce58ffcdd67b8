/** How full one of a subscription's rate-limit windows is. */
export interface UsageWindow {
  name: 'five-hour' | 'weekly';
  percentUsed: number;
  /** In milliseconds since the epoch. */
  resetsAt?: number;
}
