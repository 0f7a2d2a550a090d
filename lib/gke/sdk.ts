import { v1 } from '@google-cloud/container';
import { GoogleAuth, OAuth2Client } from 'google-auth-library';
import type { GkeConfig } from '../config/schema.ts';
import { errorCode, Fault, neverConnected, UsageError } from '../errors.ts';
import { SECOND } from '../time.ts';

const SCOPE = 'https://www.googleapis.com/auth/cloud-platform';
// The client ignores a call's timeout over REST, so its transport has one, to free the socket.
const TRANSPORT_TIMEOUT = 6 * SECOND;

export interface Sdk {
  clusters: v1.ClusterManagerClient;
  /** Renews the token if need be, and gives it to `clusters`. */
  authorize(): Promise<string>;
}

/** Google's libraries take long to load, so only client.ts imports this file, and only on first use. */
export function openSdk({ containerEndpoint }: GkeConfig, fixedToken: () => string | undefined): Sdk {
  const { hostname, port, protocol } = new URL(containerEndpoint);
  // The client gets tokens rather than credentials, so that a slow login can never send a late request.
  const authClient = new OAuth2Client({ transporterOptions: { timeout: TRANSPORT_TIMEOUT } });
  const clusters = new v1.ClusterManagerClient({
    fallback: true,
    apiEndpoint: hostname,
    port: Number(port) || (protocol === 'http:' ? 80 : 443),
    protocol: protocol.replace(':', ''),
    authClient,
  });
  let defaultCredentials: GoogleAuth | undefined;

  async function authorize(): Promise<string> {
    try {
      const token =
        fixedToken() ?? (await (defaultCredentials ??= new GoogleAuth({ scopes: SCOPE })).getAccessToken());
      if (!token) throw new Error('the login gave no token');
      authClient.setCredentials({ access_token: token });
      return token;
    } catch (error) {
      throw loginFault(error);
    }
  }
  return { clusters, authorize };
}

/** The library's messages are never passed on, since they can quote a key. */
function loginFault(error: unknown): Fault {
  const code = String(errorCode(error));
  if (neverConnected(error) || /^(ECONNRESET|ETIMEDOUT|429|5\d\d)$/.test(code)) {
    return new Fault('gke-unavailable', `Cannot reach Google's login (${code})`);
  }
  const cause =
    error instanceof UsageError ? error.message : 'Application Default Credentials are missing or unusable.';
  return new Fault(
    'gke-permission-denied',
    `No Google credential: ${cause} Check GOOGLE_APPLICATION_CREDENTIALS, or GOOGLE_OAUTH_ACCESS_TOKEN.`,
  );
}
