// Reads where a survey stands from what its page shows. Nothing here touches the page.
import type { SurveyOptions } from '../api/person.ts';
import { keysAskedBy } from './keys.ts';
import { normalized, containsText } from './overrides.ts';
import { listed, titleOf, type SeenButton, type PageView } from './view.ts';

/** The labels of buttons that lead on, in order of preference. */
const FORWARD = [
  /^(save (and|&) |go to (the )?)?(next|continue|proceed|weiter|suivant|siguiente|continuar|avanti)\b|^[>›»→]+$/i,
  /^(start|begin|get started|take (the |this )?survey|i (agree|consent|accept|understand)|agree|accept)\b/i,
  /^(submit|finish|complete|done|send|confirm|preview|absenden|envoyer|enviar)\b|^(save|ok|go)$/i,
];
/** Words of buttons that lead anywhere but on. */
const ELSEWHERE =
  /\b(back|prev|previous|cancel|later|draft|again|another|over|restart|reset|clear|video|audio|sign|log ?(in|out)|cookies?|decline|not)\b/i;
/** A link may lead anywhere, so only the plainest are followed. */
const PLAIN_LINK = /^(next|continue|start|begin|take)( the)?( page| survey| study)?\W*$/i;
const WAITING =
  /^(loading|saving|submitting|sending|processing|connecting)\b(\W*$|.{0,40}(…|\.\.\.)$)|\b(please wait|one moment|being saved)\b/i;
const THANKS =
  /\bthank(s| you)\b|\b(completion|confirmation|survey) code\b|\b(responses?|answers|survey|study) (ha(s|ve) been|was|were|is) (recorded|submitted|completed?)\b/i;
const ERROR_WORDS =
  /\b(sorry|unfortunately|error|failed|went wrong|could ?n.?t|could not|try again|not (eligible|qualify)|ineligible|unavailable|patience|maintenance|already (completed|taken))\b/i;
/** A study that takes no more people often thanks them too. */
const TURNED_AWAY =
  /\b(study|survey|session|experiment|room|quota|hit|task)s? (is|are|was|has been|has|have) (now |already |currently )?(full|closed|filled|expired|paused|reached|met|not (open|active|available))\b|\b(no longer|not( currently)?) (accepting|available|active|open|recruiting)\b|\benough (participants|responses|people)\b|\b(maximum|required|target) number of (participants|responses|respondents)\b|\bno (more |open |free )?(places|spots|slots|seats)\b|\bover.?quota\b|\bscreened.out\b|\balready (participated|taken part)\b/i;
const RECORDED =
  /\byour (completion|confirmation|survey) code\b|\b(responses?|answers) (ha(s|ve) been|was|were) (recorded|submitted|saved)\b/i;
/** The buttons that a last page may have. Any other button beside thanks may lead to a second part. */
const LEAVING_BUTTON =
  /\b(copy|close|exit|print|share|download|again|another|over|restart|home|back|return|sign|log ?(in|out))\b/i;
const MAX_NOTICE = 100;

/** A fixation mark, which an experiment shows for a set time before a trial. */
const FIXATION = /^[+✚✛➕×·•●]$/;

/** `keys` are the journey's, or else those that the study's instructions named last. */
export type PageCues = Pick<SurveyOptions, 'next' | 'until' | 'keys'>;

/** `questions`: a page with something to answer. `reading`: one with only a way on. `keys`: one that waits for a key. */
export type PageKind = 'questions' | 'reading' | 'keys' | 'end';

/** The button that leads on. It may be disabled. */
export function forwardButton({ buttons }: PageView, { next }: PageCues): SeenButton | undefined {
  const usual = buttons.filter(({ label, isLink }) =>
    isLink ? PLAIN_LINK.test(label) : !ELSEWHERE.test(label),
  );
  const isNamed = ({ label }: SeenButton): boolean =>
    typeof next === 'string'
      ? normalized(label) === normalized(next)
      : next !== undefined && containsText(label, next);
  const submitters = usual.filter(({ submits }) => submits);
  const ranked = [
    ...buttons.filter(isNamed),
    ...[false, true].flatMap((links) =>
      FORWARD.flatMap((words) => usual.filter(({ label, isLink }) => isLink === links && words.test(label))),
    ),
    ...(submitters.length === 1 ? submitters : []),
  ];
  return ranked.find(({ isEnabled }) => isEnabled) ?? ranked[0];
}

const wordsOf = ({ lines, alerts, notices }: PageView): string[] => [...lines, ...alerts, ...notices];

function added(before: string[], after: string[], alike = (text: string): string => text): string[] {
  const known = new Set(before.map(alike));
  return after.filter((text) => !known.has(alike(text)));
}

/** For comparing text, so that a clock or a counter that ticks does not count as new. */
const withoutNumbers = (text: string): string => text.replace(/\d+/g, '');
const isWaiting = (text: string): boolean => text.length < MAX_NOTICE && WAITING.test(text);

function hasNewQuestion(before: PageView, view: PageView): boolean {
  const differs = [...added(before.lines, view.lines), ...added(before.media, view.media)].some(
    (text) => !isWaiting(text) && !ERROR_WORDS.test(text),
  );
  // The same questions again are a new page only if they are blank, about something else, and come with no complaint.
  const mayRepeat = differs && added(before.alerts, view.alerts).length === 0;
  const byKey = new Map(before.questions.map((one) => [one.key, one]));
  const elements = new Set(before.questions.map(({ element }) => element));
  return view.questions.some(({ key, element, isAnswered, showsState }) => {
    const earlier = byKey.get(key);
    if (!earlier) return !(elements.has(element) && isAnswered);
    return mayRepeat && (showsState ? earlier.isAnswered && !isAnswered : earlier.element !== element);
  });
}

export function showsError(before: PageView, view: PageView): boolean {
  return added(wordsOf(before), wordsOf(view)).some((text) => ERROR_WORDS.test(text));
}

export function turnsAway(before: PageView, view: PageView): boolean {
  const newText = added(wordsOf(before), wordsOf(view));
  return (
    view.questions.length === 0 &&
    newText.some((text) => TURNED_AWAY.test(text)) &&
    !newText.some((text) => RECORDED.test(text))
  );
}

export function hasEnded(before: PageView, view: PageView, cues: PageCues): boolean {
  const newText = added(wordsOf(before), wordsOf(view));
  const { until } = cues;
  if (newText.some(isWaiting)) return false;
  if (until !== undefined) return containsText(newText.join(' '), until);
  const known = new Set(before.buttons.map(({ label }) => label));
  const mayLeadOn = view.buttons.some(
    ({ label, isLink }) => !isLink && label !== '' && !known.has(label) && !LEAVING_BUTTON.test(label),
  );
  return (
    !view.isBusy &&
    !mayLeadOn &&
    !forwardButton(view, cues) &&
    newText.some((text) => THANKS.test(text)) &&
    !showsError(before, view) &&
    !turnsAway(before, view)
  );
}

export function showsFixation({ lines, questions }: PageView): boolean {
  return questions.length === 0 && lines.some((line) => FIXATION.test(line)) && lines.length <= 3;
}

/** Whether the page's own words ask for a key, and it has nothing to click instead. */
export function asksForKey(view: PageView, cues: PageCues): boolean {
  if (view.questions.length > 0 || view.isBusy || forwardButton(view, cues)) return false;
  const { onward, answers } = keysAskedBy(view.lines);
  return onward !== undefined || (answers.length > 0 && !view.lines.some((line) => THANKS.test(line)));
}

/** A trial need not repeat its instructions: it may show only what is to be judged. */
function mayBeTrial(before: PageView, view: PageView, cues: PageCues): boolean {
  const isBare = view.questions.length === 0 && !forwardButton(view, cues) && !view.isBusy;
  const isNotice = wordsOf(view).some((text) => isWaiting(text) || THANKS.test(text));
  return cues.keys !== undefined && isBare && view.drawing !== '' && !isNotice && !showsError(before, view);
}

function isRedrawn(before: PageView, view: PageView): boolean {
  const contentOf = ({ drawing, lines, media }: PageView): string => JSON.stringify([drawing, lines, media]);
  return contentOf(before) !== contentOf(view);
}

/** The kind of page that has followed `before`, on which a button or a key was pressed. Undefined while no new page has come. */
export function pageKindOf(
  before: PageView,
  view: PageView,
  cues: PageCues,
  mayEnd: boolean,
): PageKind | undefined {
  const isNew = hasNewQuestion(before, view);
  const hasUntil = cues.until !== undefined && containsText(wordsOf(view).join(' '), cues.until);
  const mayTakeKey = !hasUntil && isRedrawn(before, view) && !showsFixation(view) && !turnsAway(before, view);
  // "Thank you. Press any key to finish" is not the end yet: the answers are often sent at that key.
  if (mayTakeKey && asksForKey(view, cues)) return 'keys';
  if (mayEnd && view.drawing === '' && !view.isBusy && keysAskedBy(before.lines).finishes) return 'end';
  if (mayEnd && (!isNew || cues.until !== undefined) && hasEnded(before, view, cues)) return 'end';
  if (isNew) return 'questions';
  if (mayTakeKey && mayBeTrial(before, view, cues)) return 'keys';
  const pressed = forwardButton(before, cues);
  const forward = forwardButton(view, cues);
  const mustWatch = view.hasVideo && pressed !== undefined && added(before.media, view.media).length > 0;
  if (!forward || !(forward.isEnabled || mustWatch) || view.isBusy) return undefined;
  if (
    added(wordsOf(before), wordsOf(view)).some(isWaiting) ||
    added(before.alerts, view.alerts).some((text) => ERROR_WORDS.test(text))
  )
    return undefined;
  const keys = new Set(view.questions.map(({ key }) => key));
  const isLeft =
    before.questions.length > 0
      ? before.questions.some(({ key }) => !keys.has(key))
      : pressed?.element !== forward.element ||
        added(view.lines, before.lines, withoutNumbers).length > 0 ||
        mustWatch;
  const hasNews =
    added(before.lines, view.lines, withoutNumbers).length > 0 ||
    pressed?.label !== forward.label ||
    mustWatch;
  return isLeft && hasNews ? 'reading' : undefined;
}

/** What the page says, and its buttons, for the error of a visit that is stuck. */
export function describeStuckPage(view: PageView, before: PageView): string {
  const objections = view.questions
    .filter(({ validationMessage }) => validationMessage)
    .map((one) => `${titleOf(one)}: ${one.validationMessage}`);
  const newText = added(wordsOf(before), wordsOf(view));
  const said = view.alerts.length > 0 ? view.alerts : newText;
  const buttons = view.buttons
    .filter(({ isLink }) => !isLink)
    .map(({ label, isEnabled }) => (isEnabled ? label : `${label} (disabled)`));
  if (turnsAway(before, view))
    return `The study turned the person away as full or closed: ${listed(newText, 2)}`;
  return `${objections[0] ?? `The page says ${said.length > 0 ? listed(said, 2) : 'nothing new'}`}; its buttons: ${listed(buttons, 4)}`;
}
