// Reads `npm audit --json`, since npm cannot write SARIF.
import { z } from 'zod';
import { LEVEL_SCORES, type ScannerReport } from './sarif.ts';

const TOOL = 'npm audit';
const { error, warning, note, none } = LEVEL_SCORES;
const SEVERITY_SCORES = { critical: 9, high: error, moderate: warning, low: note, info: none };

const advisory = z.object({
  name: z.string(),
  title: z.string(),
  url: z.string(),
  range: z.string(),
  severity: z.enum(['critical', 'high', 'moderate', 'low', 'info']),
  cvss: z.object({ score: z.number().nullish() }).nullish(),
});

const auditSchema = z.object({
  auditReportVersion: z.literal(2),
  // A text names a dependency that brings the flaw in, and that has its own entry.
  vulnerabilities: z.record(z.string(), z.object({ via: z.array(z.union([z.string(), advisory])) })),
});

/** Undefined for any other JSON, which includes npm's report of an error. */
export function readNpmAudit(json: unknown): ScannerReport | undefined {
  const audit = auditSchema.safeParse(json).data;
  if (!audit) return undefined;
  const results = Object.values(audit.vulnerabilities)
    .flatMap(({ via }) => via.filter((cause) => typeof cause !== 'string'))
    .map(({ name, title, url, range, severity, cvss }) => ({
      tool: TOOL,
      rule: url.replace(/.*\//, ''),
      cvss: cvss?.score || SEVERITY_SCORES[severity],
      message: `${name} ${range}: ${title}`,
      suppressed: false,
      uri: 'package-lock.json',
      snippet: name,
    }));
  return { tools: [TOOL], results };
}
