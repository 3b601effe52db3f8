// One walk over the page, which finds its controls and its words.
import { childrenOf, closest, contains, hasRoom, isRendered, parentOf, tidy } from './dom.ts';

export const FIELDS =
  'input:not([type=hidden], [type=submit], [type=button], [type=image], [type=reset]), select, textarea, ' +
  '[contenteditable=""], [contenteditable=true], [aria-pressed], [role=radio], [role=checkbox], [role=switch], ' +
  '[role=slider], [role=combobox], [role=listbox], [aria-haspopup=listbox]';
const BUTTONS = 'button, input[type=submit], input[type=button], input[type=image], [role=button], a';
const UNREAD = 'script, style, noscript, template, option, [inert]';
const LIVE = '[role=status], [role=timer], [role=log], [role=marquee], output';
const BUSY = '[aria-busy=true], progress:indeterminate, [role=progressbar]:not([aria-valuenow])';
/** The grey boxes that stand where a part of the page has not loaded yet. */
const SKELETON = ':is([class*=skeleton i], [data-testid*=skeleton i]):empty';
const INLINE = /^(A|B|I|U|EM|STRONG|SPAN|MARK|SUB|SUP|SMALL|CODE|SLOT)$/;

export interface Scan {
  fields: Element[];
  buttons: Element[];
  lines: string[];
  alerts: string[];
  notices: string[];
  media: string[];
  /** The last element that shows words or a picture. */
  last?: Element;
  hasVideo: boolean;
  isBusy: boolean;
  hasSkeleton: boolean;
  shadowRoots: ShadowRoot[];
}

/** A skeleton further down may wait for a scroll that never comes. */
function isInSight(element: Element): boolean {
  return hasRoom(element) && element.getBoundingClientRect().top < innerHeight;
}

/** An element in full screen matches `:modal` too. Lightpanda does not know `:fullscreen`. */
function isModal(element: Element): boolean {
  if (element.matches('[aria-modal=true]')) return true;
  return element.matches(':modal') && element !== (element.getRootNode() as Document).fullscreenElement;
}

export function scan(root: Element | null): Scan {
  const found: Scan = {
    fields: [],
    buttons: [],
    lines: [],
    alerts: [],
    notices: [],
    media: [],
    hasVideo: false,
    isBusy: false,
    hasSkeleton: false,
    shadowRoots: [],
  };
  let modal: Element | undefined;
  let line = '';
  const endLine = (into: string[]): void => {
    if (/\S/.test(line)) into.push(tidy(line));
    line = '';
  };
  const visit = (element: Element, outer: string[]): void => {
    if (element.matches(UNREAD)) return;
    const isField = element.matches(FIELDS);
    // A radio or a box that is not rendered may still be answered through its label.
    if (isField) found.fields.push(element);
    if (!isRendered(element)) return;
    if (!isField && element.matches(BUTTONS)) found.buttons.push(element);
    if (element.shadowRoot) found.shadowRoots.push(element.shadowRoot);
    const isShown = (): boolean => element.checkVisibility({ visibilityProperty: true });
    if (element.matches('img, video, audio'))
      found.media.push(
        (element.getAttribute('src') ?? element.querySelector('source')?.src ?? '').slice(-200),
      );
    if (element.matches('img, canvas, svg')) found.last = element;
    found.hasVideo ||= element instanceof HTMLVideoElement;
    if (element.matches(BUSY) && isShown()) found.isBusy = true;
    if (element.matches(SKELETON) && isInSight(element)) found.hasSkeleton = true;
    if (isModal(element) && isShown()) modal = element;
    let into = outer;
    if (element.matches('[role=alert]')) into = found.alerts;
    else if (element.matches(LIVE)) into = found.notices;
    const breaks = into !== outer || !INLINE.test(element.tagName);
    if (breaks) endLine(outer);
    for (const child of element instanceof HTMLTextAreaElement ? [] : childrenOf(element)) {
      if (child instanceof Element) visit(child, into);
      // An element with no box of its own, such as a slot, shows its text all the same.
      else if (child instanceof Text && (!/\S/.test(child.data) || isShown() || !element.checkVisibility())) {
        line += child.data;
        if (/\S/.test(child.data)) found.last = element;
      }
    }
    if (breaks) endLine(into);
  };
  if (root) visit(root, found.lines);
  endLine(found.lines);
  const isInReach = (element: Element): boolean => !modal || contains(modal, element);
  return { ...found, fields: found.fields.filter(isInReach), buttons: found.buttons.filter(isInReach) };
}

const SITE_FURNITURE =
  'search, [role=search], [role=searchbox], [type=search]:not([role=combobox]), [role=toolbar], [role=menu], [role=menubar], ' +
  '[role=banner], [role=contentinfo], [aria-label*=cookie i]:is(div, section, dialog, aside), ' +
  '[id*=cookie i]:is(div, section, dialog, aside), [id^=onetrust], .video-js, .plyr';
const NAVIGATION = 'nav, [role=navigation]';

/** Whether it belongs to the site around the survey, or to a page that is put aside. A survey's own buttons often stand in a footer or a `<nav>`. */
export function isOutsideSurvey(element: Element, isButton = false): boolean {
  if (closest(element, SITE_FURNITURE) || closest(parentOf(element), '[aria-hidden=true]')) return true;
  const edge = closest(element, isButton ? 'header' : `header, footer, ${NAVIGATION}`);
  return edge !== null && !closest(edge, 'main, form, fieldset, article, section, dialog, [role=main]');
}

/** The fields and buttons with which one signs in: those that stand with a password, in a part with no choices to make. */
export function signInParts({ fields, buttons }: Scan): Set<Element> {
  const parts = new Set<Element>();
  for (const password of fields.filter((field) => field.matches('[type=password]'))) {
    parts.add(password);
    for (let box = parentOf(password); box; box = parentOf(box)) {
      const [inside, pressed] = [fields, buttons].map((all) => all.filter((one) => contains(box, one))) as [
        Element[],
        Element[],
      ];
      if (inside.some((field) => !field.matches('input:not([type=radio], [type=range])'))) break;
      for (const part of [...inside, ...pressed]) parts.add(part);
      if (
        box instanceof HTMLFormElement ||
        pressed.some((one) => !one.matches('a, [aria-label*=password i]'))
      )
        break;
    }
  }
  return parts;
}
