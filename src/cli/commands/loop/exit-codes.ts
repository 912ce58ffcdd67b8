// The exit codes of the loops that nobody watches. 2 has a meaning of its own here, so wrong usage is 4.
export const UNATTENDED_COMMANDS = ['tick', 'ratchet', 'spar', 'compost'] as const;
export const UNATTENDED_EXIT_CODES = { capped: 1, substituted: 2, budget: 3, failed: 4 } as const;
