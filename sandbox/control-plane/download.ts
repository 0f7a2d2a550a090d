import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';

export const KUBERNETES_VERSION = '1.34.3';
export const ETCD_VERSION = '3.5.21';

export interface Releases {
  kubernetes: string;
  etcd: string;
}

export const OFFICIAL_RELEASES: Releases = {
  kubernetes: 'https://dl.k8s.io/release',
  etcd: 'https://github.com/etcd-io/etcd/releases/download',
};

const ARCHITECTURES: Record<string, string> = { x64: 'amd64', arm64: 'arm64' };

/** Fills a folder with the four programs, each checked against its published SHA-256. */
export async function downloadReleases(
  folder: string,
  releases: Releases,
  signal?: AbortSignal,
): Promise<void> {
  const architecture = ARCHITECTURES[process.arch];
  if (process.platform !== 'linux' || !architecture)
    throw new Error('the servers are released for Linux on amd64 and arm64 only');
  await mkdir(folder, { recursive: true });

  async function get(url: string): Promise<Buffer> {
    const response = await fetch(url, { signal }).catch(() => {
      throw new Error(`cannot reach ${new URL(url).host}`);
    });
    if (!response.ok) throw new Error(`${url} answered ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  }

  async function save(url: string, checksumLine: string | undefined, path: string): Promise<void> {
    const content = await get(url);
    const expected = checksumLine?.trim().split(/\s/)[0];
    if (createHash('sha256').update(content).digest('hex') !== expected)
      throw new Error(`${url} does not match its checksum`);
    await writeFile(path, content, { mode: 0o755 });
  }

  for (const program of ['kube-apiserver', 'kube-scheduler', 'kube-controller-manager']) {
    const url = `${releases.kubernetes}/v${KUBERNETES_VERSION}/bin/linux/${architecture}/${program}`;
    await save(url, String(await get(`${url}.sha256`)), join(folder, program));
  }

  const release = `${releases.etcd}/v${ETCD_VERSION}`;
  const name = `etcd-v${ETCD_VERSION}-linux-${architecture}`;
  const archive = join(folder, 'etcd.tar.gz');
  const checksums = String(await get(`${release}/SHA256SUMS`)).split('\n');
  await save(
    `${release}/${name}.tar.gz`,
    checksums.find((line) => line.includes(`${name}.tar.gz`)),
    archive,
  );
  await promisify(execFile)('tar', ['-xzf', archive, '-C', folder, '--strip-components=1', `${name}/etcd`]);
  await rm(archive);
}
