// The script of a generated page. It builds the targets that `TARGETS` lists, and logs the events that reach it.
/* global TARGETS */
const EVENTS =
  'mousemove pointerdown mousedown mouseup click dblclick contextmenu keydown input change focusin submit';
const BOX = 'width:120px;height:30px;box-sizing:border-box;margin:0';

const CONTROLS = {
  button: `<button @ style="${BOX}">Go</button>`,
  link: '<a @ href="javascript:void 0">A link to follow</a>',
  role: `<div @ role="button" style="${BOX}">Go</div>`,
  inner: `<button style="${BOX}"><span @>Inside it</span></button>`,
  lines: '<div style="width:90px"><span @>Words that take three lines or so</span></div>',
  contents: '<a @ style="display:contents"><span>No box of its own</span></a>',
  tall: '<div @ style="width:120px;height:1100px;background:#eee"></div>',
  svg: '<svg width="120" height="30"><rect @ width="120" height="30"/></svg>',
  checkbox: '<input @ type="checkbox" style="width:60px;height:30px;margin:0">',
  checked: '<input @ type="checkbox" checked style="width:60px;height:30px;margin:0">',
  radio: '<input @ type="radio" style="width:60px;height:30px;margin:0">',
  label: '<label @><input type="checkbox"> Tick this box</label>',
  text: `<input @ value="old" style="${BOX}">`,
  number: `<input @ type="number" value="1" style="${BOX}">`,
  textarea: `<textarea @ style="${BOX}">old</textarea>`,
  editable: `<div @ contenteditable style="${BOX}">old</div>`,
  range: `<input @ type="range" style="${BOX}">`,
  select: `<select @ style="${BOX}"><option>A<option>B</select>`,
};

const list = (abovePx, belowPx = 300) =>
  `<div style="height:100px;overflow:auto"><div style="height:${abovePx}px"></div><div class="spot"></div><div style="height:${belowPx}px"></div></div>`;
const styled = (style) => `<div class="spot" style="${style}"></div>`;

/** Each gives the section's top, and its markup around `.spot`. */
const PLACEMENTS = {
  plain: () => [200, styled('')],
  fold: () => [700, styled('')],
  below: () => [1500, styled('')],
  list: () => [200, list(20)],
  listCut: (offset) => [200, list(76 + offset)],
  listFlush: (offset) => [200, list(68 + offset)],
  listBeyond: () => [200, list(250)],
  turned: () => [200, styled('rotate:20deg;width:120px')],
  scaled: () => [200, styled('transform:perspective(400px) rotateY(25deg);width:120px')],
  moved: () => [200, styled('translate:10.3px 7.7px')],
  shadow: () => [200, '<div><template shadowrootmode="open"><div class="spot"></div></template></div>'],
  closedList: (offset) => [
    200,
    `<div><template shadowrootmode="closed">${list(76 + offset).replace('<div class="spot"></div>', '<slot></slot>')}</template><div class="spot"></div></div>`,
  ],
  frame: () => [200, '<iframe style="width:300px;height:150px"></iframe>'],
  form: () => [
    200,
    '<form onsubmit="return false"><input name="assignedSlot" hidden><div class="spot"></div></form>',
  ],
  sticky: () => [
    1500,
    `<div style="position:fixed;top:330px;height:60px;width:380px;z-index:1"></div>${styled('')}`,
  ],
  padded: () => [200, list(10).replace('overflow:auto', 'overflow:auto;scroll-padding-bottom:80px')],
  margin: () => [660, '<style>.wide * { scroll-margin: 90px }</style><div class="spot wide"></div>'],
  fixed: () => [0, styled('position:fixed;top:90px')],
  zoomed: () => [200, styled('zoom:1.3')],
};

const seen = [];
const arms = {};
const state = { byPlaywright: false };

function listen(view) {
  for (const type of EVENTS.split(' ')) {
    view.addEventListener(
      type,
      (event) => {
        // Chromium reports its idle cursor, in the corner, to some new pages.
        if (type === 'mousemove' && event.clientX + event.clientY === 0) return;
        if (type === 'contextmenu') event.preventDefault();
        const [node] = event.composedPath();
        const what = [
          type,
          node.id || node.nodeName,
          event.isTrusted,
          event.key,
          event.button,
          event.shiftKey,
        ];
        seen.push([
          what.join(),
          event.clientX === undefined ? '' : `${event.clientX.toFixed(2)},${event.clientY.toFixed(2)}`,
        ]);
      },
      true,
    );
  }
  view.addEventListener('__playwright_mark_target__', () => (state.byPlaywright = true), true);
}

/** Sets a trait up. What it returns is called just before the target's action. */
function prepare(spot, { id, control, trait, delayMs }) {
  const markup = (ownId) =>
    CONTROLS[control].replace('@', `id="${ownId}" class="${id}" data-testid="${id}" title="${id}"`);
  const element = () => spot.querySelector(`#${id}`);
  const later = (change) => () => void setTimeout(change, delayMs);
  // Once Playwright has found the element, and so holds on to it.
  const whenFound = (change) => () =>
    spot.addEventListener('__playwright_mark_target__', later(change), { once: true });
  const on = (type, change) => () => spot.addEventListener(type, change, { once: true });
  const setEnabled = (isEnabled) => {
    spot.role = 'group';
    for (const node of [spot, ...spot.querySelectorAll('*')]) {
      if (node.matches('button, input, textarea, select')) node.disabled = !isEnabled;
      else if (node.id) node.role ??= node.localName === 'label' ? null : 'button';
      node.ariaDisabled = String(!isEnabled);
    }
  };
  const cover = Object.assign(spot.ownerDocument.createElement('div'), {
    style: 'position:absolute;inset:-60px',
  });
  const addCover = () => spot.append(cover);
  const redraw = () => {
    const { checked } = spot.querySelector('input') ?? {};
    spot.innerHTML = markup(id);
    if (checked !== undefined) spot.querySelector('input').checked = checked;
  };
  const move = (frames) => {
    spot.style.paddingLeft =
      spot.style.paddingLeft === '1px' ? '2px' : spot.style.paddingLeft === '2px' ? '3px' : '1px';
    if (frames > 0 && !spot.isDone)
      spot.ownerDocument.defaultView.requestAnimationFrame(() => move(frames - 1));
  };
  spot.style.position ||= 'relative';
  if (trait !== 'late' && trait !== 'missing') redraw();
  if (/enabledLate|disabled|renamed|overtaken/.test(trait)) setEnabled(false);
  if (trait === 'shownLate' || trait === 'hidden') spot.style.visibility = 'hidden';
  if (trait === 'covered' || trait === 'uncoveredLate') addCover();
  if (trait === 'inert') spot.inert = true;
  if (trait === 'twice') spot.insertAdjacentHTML('beforeend', markup(`${id}-twin`));
  return {
    late: later(redraw),
    enabledLate: later(() => setEnabled(true)),
    shownLate: later(() => (spot.style.visibility = '')),
    uncoveredLate: later(() => cover.remove()),
    renamed: whenFound(() => {
      setEnabled(true);
      element().setAttribute('title', 'another');
    }),
    overtaken: whenFound(() => {
      spot.insertAdjacentHTML(
        'afterbegin',
        `<div style="position:absolute;left:150px">${markup(`${id}-new`)}</div>`,
      );
      setEnabled(true);
    }),
    coveredByMouse: on('mousemove', addCover),
    coveredAndRenamed: on('mousemove', () => {
      addCover();
      element().setAttribute('title', 'another');
      // Playwright's guard swallows the press, but cannot hide it from the page's first listener.
      spot.ownerDocument.defaultView.onPress = () => setTimeout(() => cover.remove(), 50 + delayMs);
    }),
    moving: () => move(Infinity),
    settling: () => move(delayMs / 10),
    fleeing: on('mousemove', () => (spot.style.paddingLeft = '170px')),
    redrawnByMouse: on('mousemove', redraw),
    redrawnByPress: on('mousedown', redraw),
    redrawnByChange: on('change', () => spot.querySelector('input[type=checkbox]') && redraw()),
    refusing: on('click', (event) => event.preventDefault()),
    alerting: on('click', () => alert('Hello')),
  }[trait];
}

listen(window);
const spots = TARGETS.map((target, index) => {
  const [top, markup] = PLACEMENTS[target.placement](target.offset);
  const section = document.body.appendChild(document.createElement('section'));
  section.style = `position:absolute;left:${70 + index * 400 + target.offset}px;top:${top + target.offset}px;width:320px`;
  section.setHTMLUnsafe(markup);
  const frame = section.querySelector('iframe');
  if (frame) {
    frame.id = `frame-${target.id}`;
    frame.contentDocument.body.innerHTML = styled('margin:40px 0 0');
    listen(frame.contentWindow);
  }
  const root = frame?.contentDocument ?? section.firstElementChild.shadowRoot ?? section;
  const spot = root.querySelector('.spot');
  const view = spot.ownerDocument.defaultView;
  view.addEventListener('pointerup', () => view.onPress?.(), true);
  arms[target.id] = prepare(spot, target);
  return spot;
});

/** What the page has seen since the last call. It then sets off the trait of the target that is next. */
window.advance = (next) => {
  const scrolled = spots.flatMap((spot) => [
    spot.getBoundingClientRect().top,
    spot.ownerDocument.defaultView.scrollY,
  ]);
  const values = spots.map((spot) =>
    [...spot.querySelectorAll('input, textarea, select, [contenteditable]')]
      .map((node) => `${node.value ?? node.textContent} ${node.checked}`)
      .join(),
  );
  const outcome = {
    events: seen.splice(0),
    scrolled: scrolled.join(),
    values,
    byPlaywright: state.byPlaywright,
  };
  state.byPlaywright = false;
  spots.forEach((spot, index) => (spot.isDone = TARGETS[index].id !== next));
  arms[next]?.();
  return outcome;
};
