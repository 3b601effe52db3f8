// Chooses the pushes that a replay must wait for. The rest may be news of other people, which a replay need not get.
import { fieldsIn, fieldsSentBy, type Field } from './fields.ts';
import { SKEW_MS, type CapturedEvent, type CapturedPush, type CapturedThink } from './types.ts';

/** A shorter text is inside another too often by chance. */
const MIN_LENGTH = 4;

function isAlike(a: CapturedPush, b: CapturedPush): boolean {
  return a.socket === b.socket && a.key === b.key;
}

function pauseAround({ at }: CapturedPush, actions: CapturedEvent[]): CapturedThink | undefined {
  return actions.find((one): one is CapturedThink => one.kind === 'think' && one.at < at && at < one.doneAt);
}

function carries(sent: Field, held: Field): boolean {
  if (typeof held.value === 'string' && held.value.length >= MIN_LENGTH)
    return String(sent.value).includes(held.value);
  if (typeof held.value === 'number' && String(held.value).length >= MIN_LENGTH)
    return String(sent.value) === String(held.value);
  return held.name !== '' && sent.name === held.name && sent.value === held.value;
}

/** Those that first gave the visit a value which it then sent, with the earlier ones that a client must take first. */
function sourcesOfValues(pushes: CapturedPush[], actions: CapturedEvent[]): CapturedPush[] {
  const sent = actions.flatMap((action) =>
    fieldsSentBy(action).map((field) => ({ ...field, at: action.at })),
  );
  const seen = new Set<string>();
  const sources = pushes.filter((push) => {
    const fields = fieldsIn(push.result, '').filter(({ name, value }) => {
      const isNew = !seen.has(`${name} ${value}`);
      seen.add(`${name} ${value}`);
      return isNew && value !== push.name;
    });
    return fields.some((held) => {
      const uses = sent.filter((field) => carries(field, held));
      return uses.length > 0 && uses.every(({ at }) => at >= push.at);
    });
  });
  return pushes.filter((push) => sources.some((source) => isAlike(push, source) && push.at <= source.at));
}

/** Those that came while the user was waiting, and had no call to wait for. Of several alike, it is the last. */
function awaitedPushes(pushes: CapturedPush[], actions: CapturedEvent[]): CapturedPush[] {
  const calls = actions.filter(({ kind }) => ['method', 'send', 'request', 'page'].includes(kind));
  const moments = actions.flatMap(({ kind, at, doneAt }) => {
    if (kind === 'asset') return [];
    return kind === 'step' ? [at, doneAt] : [at];
  });
  return pushes.filter((push) => {
    if (pauseAround(push, actions)) return false;
    const wentOnAt = Math.min(...moments.filter((at) => at >= push.at));
    const isLast = !pushes.some(
      (other) => isAlike(other, push) && other.at > push.at && other.at <= wentOnAt,
    );
    return isLast && !calls.some(({ at, doneAt }) => at < push.at && doneAt > push.at && doneAt <= wentOnAt);
  });
}

/** `actions` are all of the visit's other events. A push that came during a pause is taken when that ends. */
export function neededPushes(all: CapturedPush[], actions: CapturedEvent[]): CapturedPush[] {
  const pushes = all.toSorted((a, b) => a.at - b.at);
  const needed = new Set([...sourcesOfValues(pushes, actions), ...awaitedPushes(pushes, actions)]);
  return pushes
    .filter((push) => needed.has(push))
    .map((push) => {
      const pause = pauseAround(push, actions);
      if (!pause) return push;
      // What the page sends in the same pause may be its answer.
      const isAnswered = actions.some(({ at }) => at >= push.at && at < pause.doneAt);
      const at = isAnswered ? push.at : pause.doneAt + SKEW_MS / 1000;
      return { ...push, at, doneAt: at };
    });
}
