import * as z from 'zod';
import { cached, unlessAborted } from '../async.ts';
import type { GkeConfig } from '../config/schema.ts';
import { Fault } from '../errors.ts';
import { parseAnswer } from '../input/json.ts';
import { flag, part, text } from '../kube/objects/fields.ts';
import { MINUTE, SECOND } from '../time.ts';
import { faultFromError } from './errors.ts';
import { googleLogin } from './login.ts';
import { clusterPath, getFromGoogle } from './rest.ts';

// Shorter than a request's own limit, so that the cause is Google's and not a bare timeout.
const TIME_LIMIT = 4.5 * SECOND;

const cluster = z.lazy(() =>
  z.object({
    endpoint: text,
    masterAuth: part({ clusterCaCertificate: text }),
    privateClusterConfig: part({ privateEndpoint: text }),
    controlPlaneEndpointsConfig: part({
      dnsEndpointConfig: part({ endpoint: text, allowExternalTraffic: flag.nullish() }),
      ipEndpointsConfig: part({ enabled: flag.nullish(), privateEndpoint: text }),
    }),
  }),
);

export interface ApiServer {
  server: string;
  /** In base64. Absent where the public authorities vouch for the server. */
  caData?: string;
}

/** The way to the cluster from outside it, with no kubeconfig: its address from GKE, and a Google token. */
export function gkeApiServer(
  config: GkeConfig,
  env: NodeJS.ProcessEnv,
): () => Promise<ApiServer & { token: string }> {
  const login = googleLogin(env);
  const address = cached<ApiServer>(10 * MINUTE);
  let known: ApiServer | undefined;

  async function lookUp(token: string, signal: AbortSignal): Promise<ApiServer> {
    const answer = await getFromGoogle(
      `${config.containerEndpoint}/v1/${clusterPath(config)}`,
      token,
      signal,
    );
    return choose(parseAnswer(cluster, answer, "GKE's cluster"), config.endpoint);
  }

  return async () => {
    const signal = AbortSignal.timeout(TIME_LIMIT);
    let token: string | undefined;
    try {
      const fresh = (token = await unlessAborted(login(), signal));
      known = await address.get(() => lookUp(fresh, signal));
    } catch (error) {
      // The cluster is still where it was when only GKE's own API is down.
      if (!token || !known) throw faultFromError(error);
    }
    return { ...known, token };
  };
}

function choose(found: z.output<typeof cluster>, wanted: GkeConfig['endpoint']): ApiServer {
  const { dnsEndpointConfig: dns, ipEndpointsConfig: ip } = found.controlPlaneEndpointsConfig;
  const hosts = {
    dns: dns.allowExternalTraffic && dns.endpoint,
    ip: ip.enabled !== false && found.endpoint,
    'private-ip': ip.enabled !== false && (ip.privateEndpoint || found.privateClusterConfig.privateEndpoint),
  };
  const chosen = wanted ?? (hosts.dns ? 'dns' : 'ip');
  const host = hosts[chosen];
  if (!host) {
    throw new Fault(
      'gke-refused',
      `The cluster has no open ${chosen} endpoint. Change gke.endpoint, or run "gcloud container clusters update" with --enable-dns-access.`,
    );
  }
  const server = `https://${host}`;
  return chosen === 'dns' ? { server } : { server, caData: found.masterAuth.clusterCaCertificate };
}
