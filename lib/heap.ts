let isSet = false;

/**
 * V8 sizes its heap by the machine, and would let the garbage of long lists or a flood reach four times what is live.
 * It is not set at start-up, because any changed flag makes V8 discard its saved bytecode. So its module waits too.
 */
export function keepHeapSmall(): void {
  if (!isSet) process.getBuiltinModule('node:v8').setFlagsFromString('--heap-growing-percent=40');
  isSet = true;
}
