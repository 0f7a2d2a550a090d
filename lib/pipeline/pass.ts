import { cached } from '../async.ts';
import type { Config, ConfiguredFunction } from '../config/load.ts';
import { Deadline } from '../deadline.ts';
import type { Dump } from '../dump/read.ts';
import { clusterInDump, gkeInDump, onlyLive } from '../dump/readers.ts';
import { gitLabConnector } from '../gitlab/client.ts';
import { absentGitLab, type GitLabClient, type GitLabReader } from '../gitlab/reader.ts';
import { gkeConnector } from '../gke/client.ts';
import type { GkeClient, GkeReader } from '../gke/reader.ts';
import { type Api, connect } from '../kube/api.ts';
import { Credentials } from '../kube/credentials.ts';
import { LiveReader } from '../kube/live-reader.ts';
import type { ClusterReader } from '../kube/reader.ts';
import { liveNames, namesIn, type ReadNames } from '../kube/search.ts';
import { SharedLists } from '../kube/shared-lists.ts';
import { EventRecorder } from '../report/events.ts';
import type { Places } from '../safety/bookmarks.ts';
import { Pause } from '../safety/pause.ts';
import { LeaseStore, RehearsalStore, type StateStore } from '../safety/state-store.ts';
import { MINUTE } from '../time.ts';
import { Burst } from './burst.ts';
import type { Decision } from './decision.ts';
import type { Result } from './result.ts';
import { Turns } from './turns.ts';

// A pass that runs out of time must still be able to give back what it had claimed.
const TIME_TO_SETTLE = 500;

/** One function's work on one event. */
export interface Finish {
  function: string;
  isSweep: boolean;
  took: number;
  decisions: Decision[];
}

/** Where a host wants to hear of decisions as they are made. */
export interface Observer {
  decided(decision: Decision, result: Result): void;
  warn(message: string, cause?: unknown): void;
  finished?(finish: Finish): void;
}

export interface Writer {
  api: Api;
  gke: GkeClient;
  gitLab: GitLabClient;
  store: StateStore;
  events: EventRecorder;
}

/** Everything that the work on one event, or one command, has to hand. */
export interface Pass {
  config: Config;
  deadline: Deadline;
  observer: Observer;
  cluster: ClusterReader;
  readNames: ReadNames;
  places: Places;
  gke: GkeReader;
  gitLab: GitLabReader;
  pause: Pause;
  rehearsal: StateStore;
  turns?: Turns;
  bursts?: Map<ConfiguredFunction, Burst>;
  /** Absent when the world is a dump. */
  writer?: Writer | undefined;
}

export type OpenPass = (observer: Observer, timeLimit: number) => Pass;

/** Holds what outlives a pass: connections and short-lived caches. Nothing connects until it is used. */
export function livePasses(
  config: Config,
  env: NodeJS.ProcessEnv,
  credentials = new Credentials(env, { gke: config.gke }),
): OpenPass {
  const connectToGke = config.gke && gkeConnector(config.gke, env);
  const connectToGitLab = config.gitlab && gitLabConnector(config.gitlab, env);
  const pause = new Pause(config.stateNamespace);
  const events = new EventRecorder();
  const lists = new SharedLists();
  const turns = new Turns();
  const places: Places = new Map();
  const hasManyPods = cached<boolean>(MINUTE);
  const bursts = new Map(
    config.functions
      .filter(({ declaration }) => declaration.sweepsWaitingPods)
      .map((one) => [one, new Burst()]),
  );

  return (observer, timeLimit) => {
    const deadline = new Deadline(timeLimit);
    const api = connect(credentials, deadline);
    const cluster = lists.through(new LiveReader(api, hasManyPods), deadline);
    const gke = connectToGke?.(deadline) ?? NO_GKE;
    const gitLab = connectToGitLab?.(deadline) ?? absentGitLab(undeclared);
    const stateApi = connect(credentials, new Deadline(timeLimit + TIME_TO_SETTLE));
    const store = new LeaseStore(new LiveReader(stateApi), stateApi, config.stateNamespace);
    const writer = { api, gke, gitLab, events, store };
    const rehearsal = new RehearsalStore(cluster, config.stateNamespace);
    return {
      config,
      deadline,
      observer,
      cluster,
      readNames: liveNames(api),
      places,
      gke,
      gitLab,
      pause,
      rehearsal,
      writer,
      bursts,
      turns,
    };
  };
}

export function dumpPass(config: Config, dump: Dump, observer: Observer): Pass {
  const cluster = clusterInDump(dump);
  return {
    config,
    deadline: new Deadline(Infinity),
    observer,
    cluster,
    readNames: namesIn(cluster),
    places: new Map(),
    gke: gkeInDump(dump),
    gitLab: absentGitLab(() => onlyLive('what GitLab knows of a job')),
    pause: new Pause(config.stateNamespace),
    rehearsal: new RehearsalStore(cluster, config.stateNamespace),
  };
}

const undeclared = (): Promise<never> =>
  Promise.reject(new Error('A function that calls GKE or GitLab must declare that it needs it'));
const NO_GKE: GkeClient = {
  nodePool: undeclared,
  targetSize: undeclared,
  machineType: undeclared,
  operation: undeclared,
  unfinishedOperations: undeclared,
  groupErrors: undeclared,
  setSize: undeclared,
};
