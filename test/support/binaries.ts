import { findBinaries, NoBinaries } from '../../sandbox/control-plane/binaries.ts';

export default async function provideBinaries(project) {
  try {
    project.provide('binaries', await findBinaries({ env: process.env, say: console.log }));
    return undefined;
  } catch (error) {
    if (!(error instanceof NoBinaries) || process.env.CI === 'true') throw error;
    const rule = '!'.repeat(78);
    const warn = () => console.warn(`\n${rule}\nTHE CLUSTER TESTS ARE SKIPPED.\n${error.message}\n${rule}\n`);
    warn();
    return warn; // Again at the end, where it is seen.
  }
}
