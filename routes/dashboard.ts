// The dashboard's files. They contain no data, so anyone may load them: the page asks /tiergate/* for the rest.
import { readFile } from 'node:fs/promises';
import { Hono } from 'hono';
import { digest } from '../src/lib/hash.ts';
import { shippedPath } from '../src/lib/package.ts';
import type { RouteEnv } from './context.ts';

const FILES = [
  ['/', 'index.html', 'text/html'],
  ['/dashboard/page.js', 'page.js', 'text/javascript'],
  ['/dashboard/page.css', 'page.css', 'text/css'],
  ['/dashboard/icon.svg', 'icon.svg', 'image/svg+xml'],
] as const;

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // The browser then refuses to parse any string as markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cross-origin-opener-policy': 'same-origin',
  'cache-control': 'no-cache',
};

async function load(name: string): Promise<{ text: string; etag: string }> {
  const text = await readFile(shippedPath('dist', 'dashboard', name), 'utf8');
  return { text, etag: `"${digest(text)}"` };
}

export function dashboardRoutes(): Hono<RouteEnv> {
  const app = new Hono<RouteEnv>();
  for (const [path, name, type] of FILES) {
    let file: Awaited<ReturnType<typeof load>> | undefined;
    app.get(path, async (c) => {
      file ??= await load(name);
      const headers = { ...HEADERS, etag: file.etag };
      if (c.req.header('if-none-match')?.includes(file.etag)) return c.body(null, 304, headers);
      return c.body(file.text, 200, { ...headers, 'content-type': `${type}; charset=utf-8` });
    });
  }
  return app;
}
