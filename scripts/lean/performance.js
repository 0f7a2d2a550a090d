// The global loads all of node:perf_hooks, and this is the same clock.
export const now = () => process.uptime() * 1000;
export { now as 'performance.now' };
