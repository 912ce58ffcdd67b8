// Whether traces are sent, and where. OTEL_* variables are often set for an agent or for the user's own programs, so
// they are read only when they are meant for tiergate.
import type { Config } from '../core/config.ts';

const PROTOCOLS = ['http/protobuf', 'http/json'];
const DEFAULT_ENDPOINT = 'http://localhost:4318';

export type TracePlan =
  /** `variables` are all that the SDK gets to see. */
  | { state: 'on'; url: string; json: boolean; variables: Record<string, string> }
  | { state: 'off'; why: string }
  | { state: 'unusable'; why: string; fix: string };

function toTracesUrl(endpoint: string): string {
  return `${endpoint.replace(/(\/v1\/traces)?\/*$/, '')}/v1/traces`;
}

function namesTiergate({ OTEL_SERVICE_NAME, OTEL_RESOURCE_ATTRIBUTES = '' }: Record<string, string>): boolean {
  const service = OTEL_SERVICE_NAME ?? /(?:^|,)\s*service\.name\s*=\s*([^,]*)/.exec(OTEL_RESOURCE_ATTRIBUTES)?.[1];
  return /^tiergate/i.test(service ?? '');
}

function planFromVariables(variables: Record<string, string>, endpoint?: string): TracePlan {
  const word = (name: string) => variables[name]?.toLowerCase();
  const exporters = word('OTEL_TRACES_EXPORTER')?.split(/\s*,\s*/) ?? ['otlp'];
  if (word('OTEL_SDK_DISABLED') === 'true') return { state: 'off', why: 'OTEL_SDK_DISABLED is true' };
  if (!exporters.includes('otlp')) return { state: 'off', why: 'OTEL_TRACES_EXPORTER does not list otlp' };

  const protocol = word('OTEL_EXPORTER_OTLP_TRACES_PROTOCOL') ?? word('OTEL_EXPORTER_OTLP_PROTOCOL');
  if (protocol && !PROTOCOLS.includes(protocol)) {
    const fix = "Set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL to http/protobuf, and use the collector's HTTP port (4318).";
    return { state: 'unusable', why: 'tiergate speaks OTLP over HTTP only', fix };
  }
  const url = endpoint
    ? toTracesUrl(endpoint)
    : (variables.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT ??
      toTracesUrl(variables.OTEL_EXPORTER_OTLP_ENDPOINT ?? DEFAULT_ENDPOINT));
  if (!/^https?:$/.test(URL.parse(url)?.protocol ?? '')) {
    return { state: 'unusable', why: 'the OTLP endpoint is not a URL', fix: `Give one such as ${DEFAULT_ENDPOINT}.` };
  }
  return { state: 'on', url, json: protocol === 'http/json', variables };
}

export function planTracing({ enabled, endpoint, variables }: Config['tracing']): TracePlan {
  if (enabled === false) return { state: 'off', why: 'tracing.enabled is false' };
  if (namesTiergate(variables)) return planFromVariables(variables, endpoint);
  // The headers that were set for another collector hold its credentials.
  if (endpoint) return planFromVariables({}, endpoint);
  if (enabled) return planFromVariables(variables);
  const ignored = "the OTEL_* variables are taken to be another program's. TIERGATE_TRACING=true would use them";
  return { state: 'off', why: Object.keys(variables).length > 0 ? ignored : 'none were asked for' };
}
