import { traffic as openCode } from '../opencode/traffic.ts';
import type { TrafficSpec } from '../shared/traffic.ts';

export const traffic: TrafficSpec = {
  ...openCode,
  // Kilo's earlier editor extension has the same name and other tools, and does not use this SDK.
  userAgent: /^Kilo-Code\/\S+ ai-sdk\//i,
  uniqueHeader: undefined,
  otherTags: undefined,
  directoryPattern: /^Working directory: (.+)\nWorkspace root folder: /m,
  // `plan_exit` only ends the turn. An approval arrives as the person's next turn, which is no longer in the mode.
  planMode: { statedIn: 'turn', on: ['# Native Plan Mode'], files: /(?:^|\/)\.kilo\/plans\// },
};
