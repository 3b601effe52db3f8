// The course of one action: sent, then done, refused or asked about.
import { useRef, useState } from 'preact/hooks';
import type { Action, DisruptAction } from '../../../runner/core/control.ts';
import { steer } from '../data/source.ts';
import { refusalText } from '../parts/form.tsx';

export type AnyAction = Action | DisruptAction;

export type ActionState =
  | { is: 'ready' }
  | { is: 'refused'; text: string }
  | { is: 'asked'; text: string; action: AnyAction }
  | { is: 'sent' | 'done'; action: AnyAction };

/** A control that has acted says so for this long, and takes no press. It is longer than a double tap. */
const DONE_MS = 700;

interface ActionHandle {
  state: ActionState;
  /** Does nothing while an action is sent or done. Resolves to whether this one was carried out. */
  send: (actionOf: () => AnyAction, isConfirmed: boolean) => Promise<boolean>;
  /** Drops what is said of the last action, unless its answer is still to come. */
  clear: () => void;
}

export function useAction(): ActionHandle {
  const [state, setState] = useState<ActionState>({ is: 'ready' });
  // A second press may come before the page is drawn again.
  const latest = useRef(state);
  const enter = (next: ActionState): void => {
    latest.current = next;
    setState(next);
  };

  async function attempt(action: AnyAction, isConfirmed: boolean): Promise<ActionState> {
    if (action.kind === 'stop' && !isConfirmed)
      return {
        is: 'asked',
        action,
        text: 'Stop the run? It cannot be resumed. The results so far are kept.',
      };
    enter({ is: 'sent', action });
    const question = await steer(action, isConfirmed);
    return question === undefined ? { is: 'done', action } : { is: 'asked', action, text: question };
  }

  async function send(actionOf: () => AnyAction, isConfirmed: boolean): Promise<boolean> {
    if (latest.current.is === 'sent' || latest.current.is === 'done') return false;
    let outcome: ActionState;
    try {
      outcome = await attempt(actionOf(), isConfirmed);
    } catch (error) {
      outcome = { is: 'refused', text: refusalText(error) };
    }
    enter(outcome);
    if (outcome.is !== 'done') return false;
    // A run that is stopping takes no further action.
    if (outcome.action.kind !== 'stop')
      setTimeout(() => latest.current === outcome && enter({ is: 'ready' }), DONE_MS);
    return true;
  }

  return { state, send, clear: () => latest.current.is !== 'sent' && enter({ is: 'ready' }) };
}
