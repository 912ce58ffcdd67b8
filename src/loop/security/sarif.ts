// Reads the results of a SARIF 2.1.0 log, and refuses a log whose scan did not finish.
import { z } from 'zod';
import { UsageError } from '../../lib/errors.ts';
import { toOneLine } from '../truncate.ts';

/** A result with no score of its own gets the lowest CVSS score of the matching band: high, medium, low or none. */
export const LEVEL_SCORES = { error: 7, warning: 4, note: 0.1, none: 0 };
const KINDS_WITHOUT_FLAW = ['pass', 'notApplicable', 'informational'];
/** Bases may refer to each other, even in a circle. */
const MAX_BASE_DEPTH = 10;

/** A result, as the scanner gave it. */
export interface ScannerResult {
  tool: string;
  rule: string;
  cvss: number;
  message: string;
  suppressed: boolean;
  uri?: string;
  /** What a relative `uri` starts from, if the log says so. */
  base?: string;
  line?: number;
  endLine?: number;
  snippet?: string;
  /** The scanner's own fingerprints. */
  fingerprints?: string;
}

/** `tools` also names those that found nothing. */
export interface ScannerReport {
  tools: string[];
  results: ScannerResult[];
}

/** Scanners write null for what the standard would leave out. */
const optional = <T extends z.ZodType>(schema: T) => schema.nullish().transform((value) => value ?? undefined);
const list = <T extends z.ZodType>(item: T) => optional(z.array(item)).transform((items) => items ?? []);
const text = optional(z.string());
const number = optional(z.number());
const level = optional(z.enum(['error', 'warning', 'note', 'none']));
const properties = optional(z.object({ 'security-severity': z.unknown().optional() }));
const texts = optional(z.record(z.string(), z.object({ text })));
const message = optional(z.object({ text, markdown: text, id: text, arguments: list(z.string()) }));
const artifactLocation = z.object({ uri: text, uriBaseId: text, index: number });
const fingerprints = optional(z.record(z.string(), z.unknown()));
const notifications = list(z.object({ level, message }));

const component = z.object({
  name: z.string(),
  globalMessageStrings: texts,
  rules: list(
    z.object({
      id: text,
      defaultConfiguration: optional(z.object({ level })),
      shortDescription: optional(z.object({ text })),
      messageStrings: texts,
      properties,
    }),
  ),
});

const ruleReference = z.object({
  id: text,
  index: number,
  toolComponent: optional(z.object({ name: text, index: number })),
});

const resultSchema = z.object({
  ruleId: text,
  ruleIndex: number,
  rule: optional(ruleReference),
  kind: text,
  level,
  message,
  baselineState: text,
  suppressions: list(z.object({ status: text })),
  fingerprints,
  partialFingerprints: fingerprints,
  properties,
  locations: list(
    z.object({
      physicalLocation: optional(
        z.object({
          artifactLocation: optional(artifactLocation),
          region: optional(z.object({ startLine: number, endLine: number, snippet: optional(z.object({ text })) })),
        }),
      ),
    }),
  ),
});

const runSchema = z.object({
  tool: z.object({ driver: component, extensions: list(component) }),
  invocations: list(
    z.object({
      executionSuccessful: optional(z.boolean()),
      toolExecutionNotifications: notifications,
      toolConfigurationNotifications: notifications,
      ruleConfigurationOverrides: list(z.object({ descriptor: ruleReference, configuration: z.object({ level }) })),
    }),
  ),
  originalUriBaseIds: optional(z.record(z.string(), artifactLocation)),
  artifacts: list(z.object({ location: optional(artifactLocation) })),
  externalPropertyFileReferences: optional(z.object({ results: list(z.unknown()) })),
  results: optional(z.array(resultSchema)),
});

const logSchema = z.object({ version: z.literal('2.1.0'), runs: z.array(runSchema).min(1) });

type SarifRun = z.infer<typeof runSchema>;
type SarifResult = z.infer<typeof resultSchema>;

function explainUnfinished({ invocations, results, externalPropertyFileReferences }: SarifRun): string | undefined {
  const error = invocations
    .flatMap((each) => [...each.toolExecutionNotifications, ...each.toolConfigurationNotifications])
    .find((notification) => notification.level === 'error');
  if (error) return `it reports an error (${toOneLine(error.message?.text ?? 'with no text', 300)})`;
  if (invocations.some((each) => each.executionSuccessful === false)) return 'executionSuccessful is false';
  if (externalPropertyFileReferences?.results.length) return 'its results are in other files';
  return results ? undefined : 'it has no list of results, not even an empty one';
}

/** Returns a function that finds a rule by its index or its id, in the driver or in an extension. */
function createRuleFinder({ tool: { driver, extensions } }: SarifRun) {
  const byId = new Map([...extensions, driver].flatMap(({ rules }) => rules.map((rule) => [rule.id, rule] as const)));
  return ({ id, index = -1, toolComponent }: z.infer<typeof ruleReference>) => {
    const owner = extensions[toolComponent?.index ?? -1] ?? extensions.find(({ name }) => name === toolComponent?.name);
    const indexed = (owner ?? driver).rules[index];
    // Some scanners write an index that belongs to another rule. An id may add one part to its rule's, as in `A1/md5`.
    if (id === undefined || (indexed && `${id}/`.startsWith(`${indexed.id}/`))) return indexed;
    return byId.get(id) ?? byId.get(id.replace(/\/[^/]*$/, ''));
  };
}

/** Scanners write 0 or -1 for a severity that they do not know. */
function readScore(given: SarifResult['properties']): number | undefined {
  const score = Number(given?.['security-severity']);
  return score > 0 ? Math.min(score, 10) : undefined;
}

function resolveBase(run: SarifRun, id: string | undefined, depth = 0): string {
  const base = id === undefined || depth > MAX_BASE_DEPTH ? undefined : run.originalUriBaseIds?.[id];
  return base?.uri ? resolveBase(run, base.uriBaseId, depth + 1) + base.uri.replace(/\/?$/, '/') : '';
}

function readLocation(run: SarifRun, { locations }: SarifResult) {
  const { artifactLocation: given, region } = locations.find((each) => each.physicalLocation)?.physicalLocation ?? {};
  const artifact = given?.uri === undefined ? run.artifacts[given?.index ?? -1]?.location : given;
  return {
    uri: artifact?.uri,
    base: resolveBase(run, artifact?.uriBaseId),
    line: region?.startLine,
    endLine: region?.endLine,
    snippet: region?.snippet?.text,
  };
}

function readRun(run: SarifRun): ScannerResult[] {
  const { driver } = run.tool;
  const unfinished = explainUnfinished(run);
  if (unfinished) throw new UsageError(`holds no finished scan by ${toOneLine(driver.name, 100)}: ${unfinished}`);
  const findRule = createRuleFinder(run);
  const overrides = new Map(
    run.invocations
      .flatMap((each) => each.ruleConfigurationOverrides)
      .map(({ descriptor, configuration }) => [findRule(descriptor), configuration.level]),
  );
  return (run.results ?? []).flatMap((result) => {
    if (KINDS_WITHOUT_FLAW.includes(result.kind ?? '') || result.baselineState === 'absent') return [];
    const id = result.ruleId ?? result.rule?.id;
    const rule = findRule({
      id,
      index: result.rule?.index ?? result.ruleIndex,
      toolComponent: result.rule?.toolComponent,
    });
    const ruleLevel = rule && (overrides.get(rule) ?? rule.defaultConfiguration?.level);
    const { text: own, markdown, id: name = '', arguments: values = [] } = result.message ?? {};
    const template = own ?? (rule?.messageStrings?.[name] ?? driver.globalMessageStrings?.[name])?.text ?? markdown;
    const statuses = result.suppressions.map(({ status = 'accepted' }) => status);
    return {
      tool: driver.name,
      rule: id ?? rule?.id ?? '',
      cvss:
        readScore(result.properties) ??
        readScore(rule?.properties) ??
        LEVEL_SCORES[result.level ?? ruleLevel ?? 'warning'],
      message: (template ?? rule?.shortDescription?.text ?? '').replace(/\{(\d+)\}/g, (all, at) => values[at] ?? all),
      suppressed: statuses.length > 0 && statuses.every((status) => status === 'accepted'),
      fingerprints: Object.entries({ ...result.partialFingerprints, ...result.fingerprints })
        .sort()
        .join(),
      ...readLocation(run, result),
    };
  });
}

/** Throws a UsageError whose message continues a sentence about the file. */
export function readSarif(json: unknown): ScannerReport {
  const log = logSchema.safeParse(json);
  if (!log.success) {
    const [issue] = log.error.issues;
    throw new UsageError(`is not SARIF 2.1.0 (${issue?.path.join('.') || 'as a whole'}: ${issue?.message})`);
  }
  return { tools: log.data.runs.map(({ tool }) => tool.driver.name), results: log.data.runs.flatMap(readRun) };
}
