// The thread that traces.ts starts. It takes timelines, and null for the end. It sends one message when it is ready, and
// after that only warnings.
import { parentPort, workerData } from 'node:worker_threads';
import { setGlobalErrorHandler } from '@opentelemetry/core';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { VERSION } from '../lib/package.ts';
import { addSpans } from './spans.ts';
import type { Timeline } from './timeline.ts';

const WARN_EVERY_MS = 10 * 60_000;
/** A model's name and a conversation's are the client's own text. */
const MAX_VALUE_LENGTH = 200;

const { url, json } = workerData as { url: string; json: boolean };
const { OTLPTraceExporter } = await (json
  ? import('@opentelemetry/exporter-trace-otlp-http')
  : import('@opentelemetry/exporter-trace-otlp-proto'));

const provider = new BasicTracerProvider({
  resource: defaultResource()
    .merge(resourceFromAttributes({ 'service.name': 'tiergate', 'service.version': VERSION }))
    .merge(detectResources({ detectors: [envDetector] })),
  spanLimits: { attributeValueLengthLimit: MAX_VALUE_LENGTH },
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter({ url }))],
});
const tracer = provider.getTracer('tiergate', VERSION);

let warnedAt = Number.NEGATIVE_INFINITY;
function warn(error: unknown): void {
  if (performance.now() - warnedAt < WARN_EVERY_MS) return;
  warnedAt = performance.now();
  const { code, message } = error as NodeJS.ErrnoException;
  parentPort?.postMessage(`Traces did not reach ${new URL(url).host} (${code ?? message}). Requests are not affected.`);
}
setGlobalErrorHandler(warn);

parentPort?.on('message', async (timeline: Timeline | null) => {
  if (timeline) return addSpans(tracer, timeline);
  await provider.shutdown().catch(warn);
  // In a thread, this ends the thread alone.
  process.exit();
});
parentPort?.postMessage('ready');
