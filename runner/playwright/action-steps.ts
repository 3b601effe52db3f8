// Makes a step of each action of a test that has no `test.step`, and adds think time between actions.
import type { PlaywrightCall } from '../api/playwright-settings.ts';
import { stamp } from '../core/clock.ts';
import { beginActivity, outsideSteps, scopes, type Scope } from '../api/scope.ts';
import type { TestHost } from '../api/test-host.ts';
import type { Activity, Reached } from '../core/response.ts';
import type { Pause } from '../core/plan.ts';
import { stepName, type SourceText } from './step-names.ts';

const NEEDS_VISIBLE = /^(click|dblclick|tap|hover|fill|selectOption)$/;
/** A drag or a chord takes several calls, with no thought in between. */
const PART_OF_GESTURE = /^(mouse(Move|Down|Up|Wheel)|keyboard(Down|Up))$/;

/** These take the generator's time, and no person waits for them. */
const OPENS_OR_CLOSES = /^(newPage|close)$/;
const KEEPS_RECORDS = /^(screenshot|pdf|storageState)$/;

interface OpenStep {
  steps: Scope['steps'];
  isGesture: boolean;
  end(): void;
  fail(error: unknown): void;
}

export interface ActionStepsHost {
  testHost: TestHost;
  sourceText: SourceText;
  thinkBetween: Pause | undefined;
  /** Keeps think time out of the test's timeout, until the returned function is called. */
  pauseTimeout(): () => void;
}

function think({ tools }: TestHost, pause: Pause): Promise<void> {
  if (pause.kind === 'fixed') return tools.think(pause.ms);
  if (pause.kind === 'uniform') return tools.think(pause.minMs, pause.maxMs);
  return tools.think({ median: pause.medianMs, p95: pause.p95Ms });
}

export class ActionSteps {
  /** Whether an action outside any `test.step` gets a step. */
  makesSteps = false;
  /** False while the test is set up and torn down. */
  thinks = false;
  /** The step that the whole test is in, as one of a serial group is. */
  outerSteps: Scope['steps'] = [];
  private hasActed = false;
  private open: OpenStep | undefined;
  private readonly typed = new Set<string>();

  constructor(private readonly host: ActionStepsHost) {}

  /** The step of the latest action. It takes in what the test awaits until the next one. */
  get steps(): Scope['steps'] {
    return this.open?.steps ?? this.outerSteps;
  }

  close(failure?: { error: unknown }): void {
    if (failure) this.open?.fail(failure.error);
    else this.open?.end();
    this.open = undefined;
  }

  /** Keeps the time of `work` out of the open step, except where it waits for a state of the page. */
  async outsideStep<Value>(work: () => Promise<Value>): Promise<Value> {
    const pause = beginActivity('pause', { ...(scopes.getStore() as Scope), steps: this.steps });
    try {
      return await work();
    } finally {
      pause.ended = stamp();
    }
  }

  /** Runs a wait for another visit, which the test may begin early and await later. No action's step takes it in. */
  async waitBeside<Value>(wait: () => Value | Promise<Value>): Promise<Value> {
    const steps = scopes.getStore()?.steps ?? [];
    if (steps.length > 0 && steps !== this.steps) return wait();
    const began = stamp();
    try {
      return await outsideSteps(async () => wait());
    } finally {
      const activities = this.steps.at(-1)?.activities ?? [];
      // A test that has nothing else under way has been awaiting this.
      if (activities.every(({ ended }) => ended)) {
        const from = activities.reduce(
          (last, { ended = last }) => (ended.at > last.at ? ended : last),
          began,
        );
        activities.push({ kind: 'pause', began: from, ended: stamp(), isThink: true });
      }
    }
  }

  async intercept(call: PlaywrightCall, send: () => Promise<unknown>): Promise<unknown> {
    if (call.method === 'waitForTimeout') return this.sleep(send);
    if (OPENS_OR_CLOSES.test(call.method)) this.close();
    if (KEEPS_RECORDS.test(call.method)) return this.outsideStep(send);
    if (call.method === 'expectScreenshot') return this.outsideStep(() => outsideSteps(send));
    if (call.kind === 'other') return send();

    const { thinkBetween, testHost } = this.host;
    const { selector, force, value, text } = call.params;
    const steps = scopes.getStore()?.steps ?? [];
    const isStep = this.makesSteps && (steps.length === 0 || steps === this.steps);
    const isGesture = PART_OF_GESTURE.test(call.method);
    const isByPerson = this.thinks && call.kind !== 'request';
    const thinks = thinkBetween && isByPerson && this.hasActed && !isGesture;
    this.hasActed ||= isByPerson;

    const hasElement = call.type === 'Frame' && selector !== undefined;
    const typed = value ?? text;
    // Nothing that the visit types may be in the name of a later step.
    const sendAndNote = (): Promise<unknown> => {
      if (typeof typed === 'string') this.typed.add(typed);
      return send();
    };

    if (isStep && isGesture && this.open?.isGesture) return sendAndNote();
    if (isStep && this.open && hasElement && !thinks)
      return this.stepOnceReady(this.nameOf(call), sendAndNote);
    // A person thinks only once the element has come. A forced action waits for nothing but its being there.
    if (thinks && hasElement && !force)
      await call.awaitElement(NEEDS_VISIBLE.test(call.method) ? 'visible' : 'attached');
    const waits = isStep ? this.takeWaits() : [];
    if (isStep) this.close();
    if (thinks) await think(testHost, thinkBetween).finally(this.host.pauseTimeout());
    if (!isStep) return sendAndNote();
    return this.step(this.nameOf(call), isGesture ? 'gesture' : call.kind, waits, sendAndNote);
  }

  private nameOf(call: PlaywrightCall): string {
    const { testHost, sourceText } = this.host;
    return stepName(call, testHost.runOptions.baseURL as string, sourceText, this.typed);
  }

  /**
   * The wait for an element is the app's answer to the action before. So the action starts in that one's step, and moves
   * to its own when the element is ready. A separate wait ahead of it would change what Playwright finds and says.
   */
  private stepOnceReady(name: string, send: () => Promise<unknown>): Promise<unknown> {
    const scope = scopes.getStore() as Scope;
    const { steps } = this;
    let hasMoved = false;
    const move = (action?: Activity, awaited?: Reached): void => {
      if (hasMoved || scope.visit.isOver) return;
      hasMoved = true;
      const before = steps.at(-1)?.activities ?? [];
      if (action) {
        const ended = stamp();
        before.splice(before.indexOf(action), 1, { ...action, kind: 'wait', ended, awaited });
        action.began = ended;
      }
      const moved = [...this.takeWaits(), ...(action ? [action] : [])];
      this.close();
      scopes.run(scope, () => this.step(name, 'input', moved, () => sending)).catch(() => undefined);
    };
    const sending = scopes.run({ ...scope, onReady: move }, send).then(
      (result) => {
        move();
        return result;
      },
      (error: unknown) => {
        hasMoved = true;
        throw error;
      },
    );
    return sending;
  }

  /** A fixed wait is the script's own, and says nothing about the app. */
  private sleep(send: () => Promise<unknown>): Promise<unknown> {
    const scope = scopes.getStore() as Scope;
    const end = this.host.testHost.beginPause();
    return scopes.run({ visit: scope.visit, steps: [] }, send).finally(end);
  }

  /** A wait that is begun ahead of an action, as for a response or a download, is moved to that action's step. */
  private takeWaits(): Activity[] {
    const activities = this.steps.at(-1)?.activities ?? [];
    const waits = activities.filter(({ kind, ended }) => kind === 'wait' && !ended);
    for (const wait of waits) activities.splice(activities.indexOf(wait), 1);
    return waits;
  }

  /** `begun` are the activities that started ahead of the step, and belong to it. */
  private step(
    name: string,
    kind: PlaywrightCall['kind'] | 'gesture',
    begun: Activity[],
    send: () => Promise<unknown>,
  ): Promise<unknown> {
    const isGesture = kind === 'gesture';
    this.close();
    return new Promise((resolve) => {
      const body = async (): Promise<void> => {
        const { steps } = scopes.getStore() as Scope;
        steps.at(-1)?.activities.push(...begun);
        const sending = send();
        resolve(sending);
        // A request has its whole answer when it returns.
        if (kind === 'request') {
          await sending;
          return;
        }
        const ended = new Promise<void>((end, fail) => (this.open = { steps, isGesture, end, fail }));
        try {
          await Promise.all([sending, ended]);
        } finally {
          if (this.steps === steps) this.open = undefined;
        }
      };
      // Whatever fails the step reaches the test by itself.
      this.host.testHost.settings.step(name, body).catch(() => undefined);
    });
  }
}
