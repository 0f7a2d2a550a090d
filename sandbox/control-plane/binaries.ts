import { execFile } from 'node:child_process';
import { accessSync, constants, mkdirSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../../lib/text.ts';
import { MINUTE } from '../../lib/time.ts';
import { downloadReleases, KUBERNETES_VERSION, OFFICIAL_RELEASES, type Releases } from './download.ts';

export const PROGRAMS = ['etcd', 'kube-apiserver', 'kube-scheduler', 'kube-controller-manager'] as const;
export type Binaries = Record<(typeof PROGRAMS)[number], string>;

export class NoBinaries extends Error {}

export interface Search {
  env: NodeJS.ProcessEnv;
  say: (progress: string) => void;
  releases?: Releases;
  signal?: AbortSignal;
}

/** Looks in the named folder, the PATH and the cache. Failing those, installs from conda-forge or downloads. */
export async function findBinaries({
  env,
  say,
  releases = OFFICIAL_RELEASES,
  signal,
}: Search): Promise<Binaries> {
  const named = env.RUNNER_MEDIC_KUBE_BIN;
  if (named)
    return (
      within([named]) ?? fail(`RUNNER_MEDIC_KUBE_BIN (${named}) does not hold all of ${PROGRAMS.join(', ')}`)
    );

  const path = env.PATH?.split(delimiter).filter(Boolean) ?? [];
  const cache = join(env.XDG_CACHE_HOME || join(env.HOME ?? homedir(), '.cache'), 'runner-medic');
  const target = join(cache, `kubernetes-${KUBERNETES_VERSION}`);
  const installed = (): Binaries | undefined => within([join(target, 'bin')]);
  const present = within(path) ?? installed();
  if (present) return present;

  const sources = ['micromamba', 'mamba', 'conda']
    .flatMap((name) => executable(name, path) ?? [])
    .map((tool) => ({
      name: `conda-forge, with ${tool}`,
      fill: (folder: string) => installWith(tool, folder, env, signal),
    }));
  sources.push({
    name: 'the official releases',
    fill: (folder) => downloadReleases(join(folder, 'bin'), releases, signal),
  });

  const failures: string[] = [];
  // Filled aside and then renamed, so that an interrupted install is never taken for a whole one.
  const partial = `${target}.partial-${process.pid}`;
  for (const { name, fill } of sources) {
    signal?.throwIfAborted();
    say(`Fetching etcd and Kubernetes ${KUBERNETES_VERSION} from ${name}...`);
    try {
      mkdirSync(cache, { recursive: true });
      await fill(partial);
      if (!within([join(partial, 'bin')])) throw new Error('some programs were not installed');
      if (!installed()) {
        rmSync(target, { recursive: true, force: true });
        renameSync(partial, target);
      }
      break;
    } catch (error) {
      failures.push(`${name}: ${messageOf(error).trim().split('\n').at(-1)}`);
    } finally {
      rmSync(partial, { recursive: true, force: true });
    }
  }
  return installed() ?? fail(`they are not on the PATH, and could not be fetched (${failures.join('; ')})`);
}

async function installWith(
  tool: string,
  prefix: string,
  env: NodeJS.ProcessEnv,
  signal?: AbortSignal,
): Promise<void> {
  const options = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  const packages = [`kubernetes-server=${KUBERNETES_VERSION}`, 'etcd'];
  await promisify(execFile)(tool, ['create', ...options, ...packages], { env, signal, timeout: 10 * MINUTE });
}

function within(folders: string[]): Binaries | undefined {
  const found = PROGRAMS.map((name) => [name, executable(name, folders)] as const);
  return found.every(([, path]) => path) ? (Object.fromEntries(found) as Binaries) : undefined;
}

function executable(name: string, folders: string[]): string | undefined {
  return folders
    .map((folder) => join(folder, name))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

function fail(cause: string): never {
  throw new NoBinaries(`No control plane binaries: ${cause}.`);
}
