// One process from install to clean-up, so that Ctrl-C reaches the code that cleans up.
await import('./install.js');
await import('./build.js');
const { register } = await import('tsx/esm/api');
register();
await import('../demo/main.ts');
