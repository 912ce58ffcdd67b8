import type { HookAdapter } from './shared/hooks.ts';
import type { AgentInstaller } from './shared/install.ts';
import type { Launcher } from './shared/launch.ts';
import type { TrafficSpec } from './shared/traffic.ts';
import type { TranscriptReader } from './shared/transcripts.ts';

/**
 * All that tiergate knows about one coding agent. Every command and hook loads each agent's `index.ts` and
 * `traffic.ts`, so those two must import nothing heavy. The other parts are loaded when they are first needed.
 */
export interface CodingAgent {
  /** The name of its executable. Users also give it to `install`, `hook --host` and the loop's `worker`. */
  id: string;
  /** The name of its folder, which is also stored with its requests and shown in reports. */
  name: string;
  /** Its position in every list of agents. `tiergate init` picks the first installed one as the loop's worker. */
  listOrder: number;
  /** Matches its npm package's name, or a path inside its installation, written with forward slashes. */
  installPath: RegExp;
  /** The files from which it reads a project's instructions: in any folder, and in the repository's root only. */
  instructionFiles: { anyFolder: string[]; rootOnly?: string[] };
  /**
   * Patterns, as in .gitignore, for a project's other files that configure it. The loop sends a change to one of these,
   * or to an instruction file, to review.
   */
  settingsPaths: string[];
  /** The variables that hold its own credentials. `run` and the loop remove them from every child process. */
  keyVariables?: string[];
  /** The variables of its own that hold no secret, and that the loop passes on to its commands. */
  safeVariables?: string[];
  /** The variable in which it gives its session's id to the commands that it starts, such as its status line. */
  sessionVariable?: string;
  /** The arguments with which it reads one task from standard input, works without asking for approval, and exits. */
  unattendedArgs: string[];
  /** For an agent that cannot read its task from standard input: the flag that names a file with the task. */
  taskFileFlag?: string;
  /** Replaces `unattendedArgs` inside the loop's sandbox, for an agent whose own sandbox cannot be nested in it. */
  sandboxedArgs?: string[];
  traffic: TrafficSpec;
  /** Absent if it runs no hooks that could record its work. */
  loadHooks?(): Promise<HookAdapter>;
  loadLauncher(): Promise<Launcher>;
  loadInstaller(): Promise<AgentInstaller>;
  /** Absent if `replay` does not read its transcripts. */
  loadTranscripts?(): Promise<TranscriptReader>;
}

/** What `install` and `hook` need. An agent that has no more than this is neither launched nor known by its requests. */
export type InstallHost = Pick<CodingAgent, 'id' | 'name' | 'loadHooks' | 'loadInstaller'>;
