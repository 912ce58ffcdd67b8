/** Takes a flag out of an agent's arguments, as `--name value` or `--name=value`. The last one gives the value. */
export function takeFlag(args: string[], ...names: string[]): { value?: string; rest: string[] } {
  const rest: string[] = [];
  let value: string | undefined;
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] ?? '';
    if (arg === '--') return { value, rest: [...rest, ...args.slice(index)] };
    if (names.includes(arg) && index + 1 < args.length) value = args[++index];
    else if (names.some((name) => arg.startsWith(`${name}=`))) value = arg.slice(arg.indexOf('=') + 1);
    else rest.push(arg);
  }
  return { value, rest };
}

/** Adds flags after the agent's others, and before any `--`. */
export function withFlagsLast(args: string[], flags: string[]): string[] {
  return args.toSpliced(args.includes('--') ? args.indexOf('--') : args.length, 0, ...flags);
}

/** Turns `provider/model` into `model`. An id from the catalogue may contain a slash, and is left as it is. */
export function withoutProvider(name: string | undefined, isInCatalogue: (id: string) => boolean): string | undefined {
  return name === undefined || isInCatalogue(name) ? name : name.slice(name.indexOf('/') + 1);
}
