import type { Logger } from 'pino';
import type { Config, ConfiguredFunction } from '../config/load.ts';
import { Deadline } from '../deadline.ts';
import type { Arrival } from '../events/signal.ts';
import { connect } from '../kube/api.ts';
import { Credentials } from '../kube/credentials.ts';
import type { Decision } from '../pipeline/decision.ts';
import { dispatch, listensFor } from '../pipeline/dispatch.ts';
import { livePasses, type Observer, type OpenPass } from '../pipeline/pass.ts';
import { logObserver } from '../report/log.ts';
import { Metrics } from '../report/metrics.ts';
import { Notifier } from '../report/notifier.ts';
import { slackUrl } from '../report/slack.ts';
import { traceFields } from '../report/trace.ts';
import { messageOf, plainText } from '../text.ts';
import { SECOND } from '../time.ts';

// We promise an answer within 8 s, and Eventarc waits for 10. The last second is for the time that a request waits
// unseen, as it does while Google's client loads.
const TIME_LIMIT = 6.5 * SECOND;
const LAST_MOMENT = 7 * SECOND;
const TIME_TO_NOTIFY = 2 * SECOND;

/** Takes an event, from HTTP or from a watch, to its decisions, and reports them. */
export class Responder {
  readonly metrics = new Metrics();
  readonly #credentials: Credentials;
  readonly #openPass: OpenPass;
  readonly #notifier: Notifier | undefined;
  readonly #project: string | undefined;

  constructor(
    readonly config: Config,
    readonly log: Logger,
    env: NodeJS.ProcessEnv,
  ) {
    this.#credentials = new Credentials(env, { gke: config.gke });
    this.#openPass = livePasses(config, env, this.#credentials);
    this.#project = env.GOOGLE_CLOUD_PROJECT || config.gke?.project;
    try {
      const url = slackUrl(env);
      if (url) this.#notifier = new Notifier(url, config.stateNamespace, this.metrics);
    } catch (error) {
      log.warn(`No notifications will be sent. ${messageOf(error)}`);
    }
  }

  /** Finds the cluster before the first event needs it, and says so if there is none. */
  connect(): void {
    this.#credentials.endpoint().catch((error: unknown) => this.log.warn(messageOf(error)));
  }

  /** `began` is when the request came, so that a slow body counts against its time. */
  async respond(
    arrival: Arrival,
    functions: ConfiguredFunction[],
    began = performance.now(),
  ): Promise<Decision[]> {
    const { hint } = arrival;
    const isWanted = hint && functions.some((configured) => listensFor(hint, configured, this.config));
    if (!isWanted && !arrival.unreadable) return [];
    const timeLeft = (limit: number): number => limit - (performance.now() - began);
    const event = { id: plainText(arrival.id, 128), type: plainText(arrival.type, 128) };
    const observer: Observer = {
      ...logObserver(this.log, {
        event,
        signal: hint?.kind,
        ...traceFields(arrival.trace, this.#project),
      }),
      finished: (finish) => this.metrics.finished(finish),
    };
    if (arrival.unreadable) observer.warn('Dropped an unreadable Pub/Sub message', arrival.unreadable);

    const decisions = await dispatch(arrival, functions, this.#openPass(observer, timeLeft(TIME_LIMIT)));
    this.metrics.count(decisions);
    await this.#notify(decisions, Math.min(TIME_TO_NOTIFY, timeLeft(LAST_MOMENT)), observer);
    return decisions;
  }

  /** Before the answer, since a function may lose its CPU after it. A dry run tells nobody, as it writes nothing. */
  async #notify(decisions: Decision[], timeLeft: number, observer: Observer): Promise<void> {
    if (!this.#notifier) return;
    const enforcing = this.config.functions.filter(({ mode }) => mode === 'enforce');
    const inEarnest = decisions.filter((decision) =>
      enforcing.some(({ declaration }) => declaration.name === decision.function),
    );
    const api = connect(this.#credentials, new Deadline(timeLeft / 2));
    await this.#notifier.notify(inEarnest, api, new Deadline(timeLeft), observer);
  }
}
