/** How a shell command ended, as far as its agent says. */
export type ShellExit =
  | { kind: 'code'; code: number }
  /** It ran to its end, but the agent does not say how. Only the output can tell. */
  | { kind: 'unreported' }
  /** It goes on in the background. */
  | { kind: 'running' }
  /** It timed out or was interrupted. */
  | { kind: 'interrupted' };

/**
 * What one tool call did, in the same terms for every agent. A call that never ran, or a rejected edit, has no effect.
 */
export type ToolEffect =
  /** `paths` are as the agent gave them: absolute, or relative to its directory. */
  | { kind: 'edit'; paths: string[] }
  /** `cwd` is set when the call names one. `output` may be cut, and is without the agent's own framing. */
  | { kind: 'shell'; command: string; cwd?: string; output: string; exit: ShellExit };

/** Where an agent works. Paths are compared as text, since the agent may run on another machine. */
export interface WorkspaceLocation {
  /** The workspace's root, and the agent's directory within it. Both are absent when the agent names none. */
  root?: string;
  directory?: string;
}
