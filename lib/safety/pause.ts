import { cached } from '../async.ts';
import type { Deadline } from '../deadline.ts';
import { Fault } from '../errors.ts';
import { CONFIG_MAPS } from '../kube/kinds.ts';
import type { ClusterReader } from '../kube/reader.ts';
import { SECOND } from '../time.ts';

export const PAUSE_CONFIG_MAP = 'runner-medic-pause';

/** Reads the pause ConfigMap at most once a second, which keeps the promise to stop within two. */
export class Pause {
  readonly #configMap = cached<{ data: Record<string, string> } | undefined>(SECOND);

  constructor(private readonly namespace: string) {}

  /** Throws if the function is paused, and also if that cannot be known. */
  async check(
    { cluster, deadline }: { cluster: ClusterReader; deadline: Deadline },
    functionName: string,
  ): Promise<void> {
    const { namespace } = this;
    const reading = this.#configMap.get(() =>
      cluster.get(CONFIG_MAPS, { namespace, name: PAUSE_CONFIG_MAP }),
    );
    const pause = await deadline.join(reading, 'read the pause ConfigMap');
    if (!pause) return;
    // Commas, lines, a YAML list and a JSON list all read the same. No name at all pauses everything.
    const listed: string[] = pause.data.functions?.toLowerCase().match(/[a-z][a-z0-9-]*/g) ?? [];
    if (listed.length > 0 && !listed.includes(functionName)) return;
    const resume = `kubectl -n ${namespace} delete configmap ${PAUSE_CONFIG_MAP}`;
    throw new Fault('paused', `Actions are paused. To resume: ${resume}`);
  }
}
