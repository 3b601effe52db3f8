// A form that does one thing to the run: once for each press, and with its answer beside it.
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { type Fields, Refusal, submittedFields } from '../parts/form.tsx';
import { type AnyAction, useAction } from './use-action.ts';

const REFUSAL_MS = 15_000;

const DISRUPTING = { ready: 'Disrupt', sent: 'Sending…', done: 'Sent' };
const SETTING = { ready: 'Set', sent: 'Setting…', done: 'Done' };

/** What the button says in each state. */
const WORDS: Record<AnyAction['kind'], typeof SETTING> = {
  users: SETTING,
  rate: SETTING,
  burst: { ready: 'Send', sent: 'Sending…', done: 'Sent' },
  note: { ready: 'Add', sent: 'Adding…', done: 'Added' },
  pause: { ready: 'Pause', sent: 'Pausing…', done: 'Paused' },
  resume: { ready: 'Resume', sent: 'Resuming…', done: 'Resumed' },
  stop: { ready: 'Stop', sent: 'Stopping…', done: 'Stopping…' },
  disconnect: DISRUPTING,
  offline: DISRUPTING,
  reload: DISRUPTING,
};

interface QuestionProps {
  text: string;
  yes: string;
  onAnswer: (isYes: boolean) => void;
}

/** The focus goes to its text, where a second Enter answers nothing. */
function Question({ text, yes, onAnswer }: QuestionProps): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => box.current?.focus(), []);
  return (
    <div ref={box} class="remark warn" role="alertdialog" aria-label={text} tabIndex={-1}>
      <p>{text}</p>
      <div class="answers">
        <button type="button" class="button primary" onClick={() => onAnswer(true)}>
          {yes}
        </button>
        <button type="button" class="button" onClick={() => onAnswer(false)}>
          Cancel
        </button>
      </div>
    </div>
  );
}

/** The second click of a double click is no press, wherever the first has left the pointer. */
function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}

interface ActionFormProps {
  label: string;
  kind: AnyAction['kind'];
  /** What it throws is shown beside the fields. */
  actionOf: (field: Fields) => AnyAction;
  /** Whether the fields are emptied once the action is done. */
  resets?: boolean;
  buttonClass?: string;
  children?: ComponentChildren;
}

export function ActionForm({
  label,
  kind,
  actionOf,
  resets,
  buttonClass = '',
  children,
}: ActionFormProps): JSX.Element {
  const { state, send, clear } = useAction();
  const button = useRef<HTMLButtonElement>(null);
  const act = (action: () => AnyAction, isConfirmed: boolean): void =>
    void send(action, isConfirmed).then((isDone) => isDone && resets && button.current?.form?.reset());
  function answer(action: AnyAction, isYes: boolean): void {
    button.current?.focus();
    if (isYes) act(() => action, true);
    else clear();
  }
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === 'Enter' && event.repeat) event.preventDefault();
    if (event.key !== 'Escape') return;
    if (state.is === 'asked') answer(state.action, false);
    if (state.is === 'refused') clear();
  }
  // With no field to correct, a refusal would never go.
  useEffect(() => {
    const timer = !children && state.is === 'refused' ? setTimeout(clear, REFUSAL_MS) : undefined;
    return () => clearTimeout(timer);
  }, [state]);
  const busyWord = (state.is === 'sent' || state.is === 'done') && WORDS[state.action.kind][state.is];
  return (
    <form
      class="form"
      aria-label={label}
      autocomplete="off"
      onSubmit={(event) => {
        const field = submittedFields(event);
        act(() => actionOf(field), false);
      }}
      onInput={clear}
      onClickCapture={ignoreSecondClick}
      onKeyDown={onKeyDown}
    >
      {children}
      {/* A disabled button would lose the focus. */}
      <button
        ref={button}
        class={`button action ${buttonClass}`}
        aria-disabled={!!busyWord}
        aria-live="polite"
      >
        {busyWord || WORDS[kind].ready}
      </button>
      {state.is === 'refused' && <Refusal text={state.text} />}
      {state.is === 'asked' && (
        <Question
          text={state.text}
          yes={kind === 'stop' ? 'Stop the run' : `${WORDS[kind].ready} anyway`}
          onAnswer={(isYes) => answer(state.action, isYes)}
        />
      )}
    </form>
  );
}
