// A real agent that the rig does not know. Its turns run through `tiergate run`, in the rig's namespace.
import type { Json } from '../../test/support/simulator-types.ts';

/** Where the agent sees the packages of package.json in this folder. */
export const MODULES = '/mnt/more/node_modules';

type ToolCall = [name: string, input: Json];

export interface MoreAgent {
  /** One turn with no person. Choosing the provider and the model is left to `tiergate run`. */
  argv(prompt: string, resumes: boolean): string[];
  /** For an agent that resumes only in a terminal: the script that runs this command line there and types the prompt. */
  resumeInTerminal?(line: string, quotedPrompt: string): string;
  /** Only what turns off updates and telemetry. */
  env?: Record<string, string>;
  /** The script's steps as calls to its own tools. Absent if the script knows them already. */
  tools?: {
    read(input: { path: string }): ToolCall;
    edit(input: { path: string; oldString: string; newString: string }): ToolCall;
    write(input: { path: string; content: string }): ToolCall;
    bash(input: { command: string }): ToolCall;
  };
}
