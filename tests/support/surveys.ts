// Surveys written by hand, in the ways that real ones are.

const radios = (name: string, labels: string[], more = '') =>
  labels
    .map((label) => `<label><input type="radio" name="${name}" value="${label}" ${more}> ${label}</label>`)
    .join('');

/** One form with every kind of control, and much that is no question. It posts to /sent, with a list of untrusted events. */
export const EVERY_CONTROL = `<!doctype html>
<header><input name="lang" placeholder="Language"></header>
<form role="search"><input name="q"><button>Go</button></form>
<div><label>User <input name="user"></label><label>Password <input name="secret" type="password"></label><button>Continue</button></div>
<form id="form" method="post" action="/sent">
  <p>Do you consent to take part?</p>${radios('consent', ['I do not', 'I do', 'No, never'])}
  <p>Do you ride?</p>
  <input type="radio" name="rides" value="y" onchange="setTimeout(() => reason.hidden = false, 40)"> Yes <input type="radio" name="rides" value="n"> No
  <label id="reason" hidden>Why? <textarea name="why" required minlength="12" maxlength="14"></textarea></label>
  <fieldset><legend>Days</legend>
    ${['Mon', 'Tue', 'Wed'].map((day) => `<label><input type="checkbox" name="days" value="${day}" style="display:none" ${day === 'Tue' ? 'checked' : ''}>${day}</label>`).join('')}
  </fieldset>
  <table><caption>Rate these</caption><tr><th><th>Agree<th>Strongly agree
    ${['Seats', 'Pick Agree here'].map((row, index) => `<tr><th>${row}${[1, 2].map((value) => `<td><input type="radio" name="row${index}" value="${value}" required>`).join('')}`).join('')}
  </table>
  <label>Town <select name="town" required><option value="">Choose…<option>Oslo<option disabled>Rome<option>Lima</select></label>
  <label>Stop <select name="stop">${Array.from({ length: 40 }, (_, stop) => `<option>Stop ${stop}`).join('')}</select></label>
  <label>Lines <select name="lines" multiple><option>A<option>B<option>C</select></label>
  <label>Loudness <input type="range" name="loud" max="200"></label>
  <label>Speed <input type="range" name="speed" value="0"></label>
  <label>Your age <input type="number" name="age" min="18" max="30" required></label>
  <label>Mail <input type="email" name="mail" required></label>
  <label>Nickname <input name="nick"></label>
  <label>Code <input name="code" value="given"></label>
  <input name="trap" style="position:absolute;left:-9999px"><input name="gone" hidden><input name="off" disabled>
  <label><input type="checkbox" name="terms" required style="opacity:0;position:absolute"> I <a href="/terms">accept the long, long, long terms</a></label>
  <div role="radiogroup" aria-label="Mood">
    ${['Glad', 'Sad'].map((mood) => `<div role="radio" aria-checked="false" onclick="this.ariaChecked = true; form.mood.value = '${mood}'">${mood}</div>`).join('')}
  </div><input type="hidden" name="mood">
  <div role="slider" tabindex="0" aria-label="Warmth" aria-valuemin="0" aria-valuemax="10" aria-valuenow="5" style="width:20px;height:20px"
    onkeydown="form.warmth.value = this.ariaValueNow = +this.ariaValueNow + ({ ArrowUp: 1, ArrowDown: -1 }[event.key] ?? 0); event.preventDefault()"></div>
  <input type="hidden" name="warmth">
  <div role="group" id="sure" aria-label="How sure" style="position:relative;height:30px"><div style="position:absolute;width:12px;height:12px">
    <div style="position:absolute;width:1px;height:1px;overflow:hidden"><input type="range" name="sure" aria-labelledby="sure"></div></div>0 100</div>
  <div id="host"><fieldset><legend>Slotted</legend>${radios('slotted', ['In', 'Out'])}</fieldset></div><input type="hidden" name="shadow">
  <iframe src="/frame"></iframe><iframe src="/frame" hidden></iframe><input type="hidden" name="framed">
  <input type="hidden" name="untouched"><input type="hidden" name="untrusted">
  <button type="reset">Start over</button><button>Hand in</button>
</form>
<script>
  host.attachShadow({ mode: 'open' }).innerHTML = '<fieldset><legend>Shadow</legend>${radios('inner', ['Dark', 'Light'])}</fieldset><slot></slot>';
  host.shadowRoot.addEventListener('change', ({ target }) => target.name === 'inner' && (form.shadow.value = target.value));
  for (const type of ['click', 'input', 'change']) addEventListener(type, (event) => event.isTrusted || (form.untrusted.value += event.target.name), true);
  form.onsubmit = () => form.untouched.value = [...document.querySelectorAll('[name=lang], [name=q], [name=user], [name=secret]')].every((field) => !field.value);
</script>`;

export const FRAME = `<fieldset onchange="parent.form.framed.value += event.target.value"><legend>Framed</legend>${radios('f', ['Near', 'Far'])}</fieldset>`;

/** An experiment that names its keys once, shows one word twice in a row, and posts the keys at its last one. It then goes to `?redirect`. */
export const TRIALS = `<body><script>
  const show = (html) => (document.body.innerHTML = html);
  const key = (...keys) => new Promise((resolve) => (onkeydown = ({ key, isTrusted }) => isTrusted && keys.includes(key) && resolve(key)));
  const query = new URLSearchParams(location.search);
  (async () => {
    const keys = [];
    show('<p>Press F for a word, or J for anything else.<p>Press the space bar to begin.');
    await key(' ');
    for (const word of ['bus', 'bus', 'flirp']) {
      if (word === 'flirp') await new Promise((resolve) => setTimeout(resolve, 1500, show('+')));
      show('<h1>' + word);
      keys.push(await key('f', 'j'));
    }
    show('<p>Thank you. Press Enter to finish.');
    await key('Enter');
    show('');
    await fetch('/keys', { method: 'POST', body: JSON.stringify({ ...Object.fromEntries(query), keys }) });
    if (query.has('redirect')) location.href = query.get('redirect');
  })();
</script>`;

/** A page whose Next button runs a script, with `main` around its one question. */
export function onePage(onNext: string, more = ''): string {
  return `<main id="main"><fieldset><legend>Colour</legend>${radios('colour', ['Red', 'Blue'])}</fieldset>${more}</main>
    <button id="next">Next</button><p role="alert" id="problem"></p><script>next.onclick = async () => { ${onNext} };</script>`;
}
