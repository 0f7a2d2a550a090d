import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

// Other projects' files, which are not ours to ship. docs/development.md has the folder's layout.
export const FOLDER = process.env.CONFORMANCE_DIR;
if (!FOLDER) throw new Error('Set CONFORMANCE_DIR to the folder of outside samples.');

export const readOutside = (path) => readFileSync(join(FOLDER, path), 'utf8');
export const filesIn = (path) => readdirSync(join(FOLDER, path)).map((name) => readOutside(join(path, name)));
export const linesOf = (path) =>
  readOutside(path)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
