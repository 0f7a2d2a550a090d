import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Config, ConfiguredFunction } from '../config/load.ts';
import { loadKubeConfig } from '../kube/kubeconfig.ts';
import { createLog } from '../report/log.ts';
import { messageOf } from '../text.ts';
import { SECOND } from '../time.ts';
import { Handler } from './handler.ts';

const REQUEST_ARRIVAL_LIMIT = 10 * SECOND;
const DRAIN_LIMIT = 10 * SECOND;

export interface Address {
  host: string;
  port: number;
}

/** Resolves once the server listens. It then runs until SIGTERM or SIGINT, and finishes what it has begun. */
export async function serve(
  config: Config,
  functions: ConfiguredFunction[],
  address: Address,
): Promise<void> {
  const log = createLog();
  const handler = new Handler(config, log, process.env);
  const limits = { requestTimeout: REQUEST_ARRIVAL_LIMIT, connectionsCheckingInterval: SECOND };
  const server = createServer(
    limits,
    (request, response) => void handler.handle(functions, request, response),
  );

  await once(server.listen(address.port, address.host), 'listening');
  const { address: host, family, port } = server.address() as AddressInfo;
  const url = `http://${family === 'IPv6' ? `[${host}]` : host}:${port}`;
  const modes = Object.fromEntries(functions.map(({ declaration, mode }) => [declaration.name, mode]));
  log.info({ url, functions: modes }, `Listening on ${url}`);
  try {
    loadKubeConfig(process.env);
  } catch (error) {
    log.warn(messageOf(error));
  }

  const stop = (): void => {
    server.close(() => process.exit(0));
    setInterval(() => server.closeIdleConnections(), 100);
    setTimeout(() => server.closeAllConnections(), DRAIN_LIMIT);
  };
  process.once('SIGTERM', stop).once('SIGINT', stop);
}
