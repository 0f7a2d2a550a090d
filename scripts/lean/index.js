// What the command line's bundle swaps, since it is slow to load. The library and the framework's targets swap nothing.
import { join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

const here = (file) => fileURLToPath(new URL(file, import.meta.url));

/** An importing package or file, what it imports, and what it gets. */
const SWAPS = [
  ['prom-client', /^\.\/lib\/(pushgateway|defaultMetrics|cluster|summary)$/, 'nothing.cjs'],
  ['pino', /^\.\/(lib\/)?(transport|multistream)$/, 'nothing.cjs'],
  [
    'cloudevents',
    /^(json-bigint|\.\.\/schema\/v1|\.\/(kafka|mqtt|transport\/(http|emitter)))$/,
    'nothing.cjs',
  ],
  ['cloudevents', /^uuid$/, 'uuid.js'],
  ['sonic-boom', /^assert$/, 'assert.cjs'],
  ['zod/v4/core/core.js', /^\.\/util\.js$/, 'zod-members.js'],
];

export const lean = {
  name: 'lean',
  setup(bundler) {
    bundler.initialOptions.inject = [here('performance.js')];
    for (const [owner, filter, file] of SWAPS)
      bundler.onResolve({ filter }, ({ importer }) =>
        (importer + sep).includes(join('node_modules', owner, sep)) ? { path: here(file) } : undefined,
      );
  },
};
