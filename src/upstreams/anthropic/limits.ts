// What a Messages upstream cannot take. That is little, because the hub form has the shape of Messages.

import { shipped } from '../../config/shipped.ts';
import type { UpstreamLimits } from '../../routing/requirements.ts';
import { changesTools, TOOL_CHANGE_REASON } from '../shared/tools.ts';
import { findDegradedOnCloud, findUnsupportedOnCloud } from './cloud-features.ts';

/** False where either model's rank is unknown, which leaves the decision to the upstream. */
function outranks(id: string, advisor = ''): boolean {
  const { advisorRanks } = shipped;
  return (advisorRanks[id] ?? 0) > (advisorRanks[advisor] ?? Infinity);
}

export const messagesLimits: UpstreamLimits = {
  findUnsupported: ({ hub }, { provider: { cloud } }) => cloud && findUnsupportedOnCloud(hub, cloud),
  findDegraded({ hub }, size, model) {
    const onCloud = model.provider.cloud && findDegradedOnCloud(hub, size, model.provider.cloud);
    if (onCloud) return onCloud;
    const advisor = hub.tools?.find(({ type }) => type?.startsWith('advisor'))?.model;
    // Naming another advisor would change the tools, which invalidates the thinking blocks and the cache.
    if (outranks(model.baseId, advisor)) return "outranks the advisor tool's model";
    return !model.systemMessages && changesTools(hub) ? TOOL_CHANGE_REASON : undefined;
  },
  countReservedOutput: () => 0,
};
