import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'runner-medic-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function scratchFile(name, content, mode = 0o644) {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content, { mode });
  return path;
}

export function kubeconfigFor(server, user = { token: 'token' }) {
  return JSON.stringify({
    'current-context': 'test',
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    clusters: [{ name: 'test', cluster: { server } }],
    users: [{ name: 'test', user }],
  });
}

/** The ways in which editors and shells save one text. */
export const ENCODINGS = {
  'UTF-8 with a BOM': (text) => Buffer.from(`\uFEFF${text}`),
  'no-break spaces': (text) => Buffer.from(text.replaceAll(' ', '\u00A0')),
  CRLF: (text) => Buffer.from(text.replaceAll('\n', '\r\n')),
  'UTF-16 from PowerShell': (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
  'UTF-16 big-endian': (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
  'UTF-16 with no BOM': (text) => Buffer.from(text, 'utf16le'),
};
