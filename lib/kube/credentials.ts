import { cached } from '../async.ts';
import type { GkeConfig } from '../config/schema.ts';
import { Fault } from '../errors.ts';
import { gkeApiServer } from '../gke/api-server.ts';
import { noteSecret } from '../redaction.ts';
import { messageOf } from '../text.ts';
import { MINUTE } from '../time.ts';
import { type Access, findAccess, fromBase64, plainAccess } from './kubeconfig.ts';
import { NoCluster, NoKubeconfig } from './no-cluster.ts';
import { Throttle } from './throttle.ts';

const MAX_CONNECTIONS = 16;

/** Where the API server is, and the pool and headers with which to reach it. */
export interface Endpoint extends Omit<Access, 'server'> {
  server: URL;
}

/** Loads credentials again every minute and after a 401. The connections last until the TLS material changes. */
export class Credentials {
  readonly throttle: Throttle;
  readonly #endpoint = cached<Endpoint>(MINUTE);
  #pool: Access | undefined;
  readonly #throughGke: ReturnType<typeof gkeApiServer> | undefined;
  readonly #maxConnections: number;

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    { gke, maxConnections = MAX_CONNECTIONS }: { gke?: GkeConfig | undefined; maxConnections?: number } = {},
  ) {
    this.#throughGke = gke && gkeApiServer(gke, env);
    this.#maxConnections = maxConnections;
    this.throttle = new Throttle(maxConnections);
  }

  endpoint(): Promise<Endpoint> {
    return this.#endpoint.get(() =>
      this.#load().catch((error: unknown) => {
        const prefix = error instanceof NoCluster ? '' : 'Cannot get a Kubernetes credential: ';
        throw new Fault('cluster-unavailable', prefix + messageOf(error), { refused: true });
      }),
    );
  }

  expire(): void {
    this.#endpoint.forget();
  }

  async #locate(): Promise<Access> {
    try {
      return await findAccess(this.env);
    } catch (error) {
      if (!this.#throughGke || !(error instanceof NoKubeconfig)) throw error;
      const { caData, ...found } = await this.#throughGke().catch((cause: unknown) => {
        throw new NoCluster(
          `No cluster: KUBECONFIG is not set, and the way through GKE failed. ${messageOf(cause)}`,
        );
      });
      return plainAccess({ ...found, ca: fromBase64(caData) });
    }
  }

  async #load(): Promise<Endpoint> {
    const access = await this.#locate();
    noteSecret(String(access.headers.Authorization ?? '').replace('Bearer ', ''));
    if (this.#pool?.identity !== access.identity) {
      // Keeping one agent saves a TLS handshake a request.
      Object.assign(access.agent, { keepAlive: true, maxSockets: this.#maxConnections });
      if (this.#pool) this.#pool.agent.maxFreeSockets = 0;
      this.#pool = access;
    }
    return { ...access, server: new URL(access.server), agent: this.#pool.agent };
  }
}
