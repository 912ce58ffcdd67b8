import { type Declaring, WORKSPACE_FLAG } from '../work/index.ts';

export function declareMcpCommands({ program }: Declaring): void {
  program
    .command('mcp')
    .description('serve consult, plan, review, spark, status and route as MCP tools, on standard input and output')
    .option(...WORKSPACE_FLAG)
    .action(async (_, command) => (await import('./mcp.ts')).serveMcp(command.optsWithGlobals()));
}
