// The page as one HTML document, so that the live dashboard and the report are the same thing.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { type Start, START_ID } from '../protocol.ts';

const ICON =
  'data:image/svg+xml,' +
  encodeURIComponent(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="4" fill="#fbbf24"/>' +
      '<path d="M4.5 12V9M8 12V4M11.5 12V7" stroke="#1c1917" stroke-width="2"/></svg>',
  );

function readBundle(name: string): string {
  return readFileSync(new URL(`../web/${name}`, import.meta.url), 'utf8');
}

function hashSource(text: string): string {
  return `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
}

/** A report may make no request. Any other page may ask its own server. */
export function renderPage(start: Start): { html: string; policy: string } {
  const isReport = start.mode === 'report' || start.mode === 'study';
  // An HTML parser acts on `</script` and `<!--` even inside a script's strings.
  const script = readBundle('dashboard.js').replace(/<(?=\/script|!--)/gi, '\\x3C');
  const style = readBundle('dashboard.css');
  const policy = [
    "default-src 'none'",
    `script-src ${hashSource(script)}`,
    `style-src ${hashSource(style)}`,
    `connect-src ${isReport ? "'none'" : "'self'"}`,
    `img-src data:${isReport ? '' : " 'self'"}`,
    "base-uri 'none'",
    "form-action 'none'",
  ].join('; ');
  const data = JSON.stringify(start).replaceAll('<', '\\u003c');
  const html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>busload</title>
<link rel="icon" href="${ICON}">
<style>${style}</style>
</head>
<body>
<noscript>This page needs JavaScript. The same numbers are in the run's summary.json.</noscript>
<script type="application/json" id="${START_ID}">${data}</script>
<div id="app"></div>
<script>${script}</script>
</body>
</html>
`;
  return { html, policy };
}
