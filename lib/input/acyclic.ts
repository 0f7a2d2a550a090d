import * as z from 'zod';

// No schema of ours is recursive, so Zod need not search each of them for cycles at its first use.
// The setting is global, so only a process of our own may import this, and before any schema.
z.config({ memoizer: { attach: () => undefined, guard: () => undefined, alloc: (_, __, empty) => empty } });
