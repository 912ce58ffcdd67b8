// The exit codes of the unattended commands. 2 means a substituted model here, so wrong usage exits 4.
export const UNATTENDED_COMMANDS = ['tick', 'ratchet', 'spar', 'compost', 'redteam heal'] as const;
export const UNATTENDED_EXIT_CODES = { capped: 1, substituted: 2, budget: 3, failed: 4 } as const;
